"""Reading the action that a model or a user's agent gave."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from swarmscope.errors import IllegalAction

Form = TypeVar("Form", bound=BaseModel)


def read_action(form: type[Form], given: Any) -> Form:
    """Validate an action. None means do nothing; an unknown key or a wrong type is illegal."""
    try:
        return form.model_validate({} if given is None else given, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        # This text is logged, so it must not change when the class is renamed.
        message = fault["msg"].replace(form.__name__, "Action")
        raise IllegalAction(f"the action is malformed at {fault['loc']}: {message}") from None
