import json
from typing import Annotated

import typer


def role(subscription_id: Annotated[str, typer.Option(help="The role's scope.")] = "SUBSCRIPTION_ID") -> None:
    """Print the Azure role that the operator needs."""
    from controller import services
    from controller.services.role import definition

    print(json.dumps(definition((*services.KINDS, services.DISK), subscription_id), indent=2))
