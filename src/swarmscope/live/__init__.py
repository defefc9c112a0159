"""For use inside a running system, this one or anybody's."""
