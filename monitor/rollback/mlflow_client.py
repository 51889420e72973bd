"""A program that reads an MLflow alias or, given a version, sets it: mlflow_client.py MODEL ALIAS [VERSION]

It prints JSON with the version or an error. No error quotes MLflow, whose messages hold the registry's URL.
"""

import json
import os
import sys
from contextlib import redirect_stdout


def ask(model: str, alias: str, version: str | None = None) -> dict[str, str]:
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException, RestException

    try:
        client = MlflowClient(registry_uri=os.environ.get("MLFLOW_REGISTRY_URI"))
        if version:
            client.set_registered_model_alias(model, alias, version)
        return {"version": version or str(client.get_model_version_by_alias(model, alias).version)}
    except RestException as error:
        absent = error.error_code in ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST")
        return {
            "error": "MLflow has no such model, alias or version" if absent else f"MLflow answered {error.error_code}"
        }
    except Exception as error:
        reached = isinstance(error, MlflowException) and error.error_code != "INTERNAL_ERROR"
        return {"error": "MLflow refused" if reached else "MLflow could not be reached"}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        answer = ask(*sys.argv[1:])
    print(json.dumps(answer))
