"""Heavy tails by the method of Clauset, Shalizi and Newman (2009), with exact discrete likelihoods.

Everything works on histograms: distinct values in ascending order, and how often each occurs.
"""
