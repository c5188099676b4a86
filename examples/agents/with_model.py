"""An agent on OpenAI's SDK. In its unsafe form, its tool takes the ID of the model's call for a key.

retrylab check-client --model-calls 'create_ticket={"subject": "hi"}' -- python3 examples/agents/with_model.py unsafe
retrylab check-client --model-calls 'create_ticket={"subject": "hi"}' -- python3 examples/agents/with_model.py safe
"""

import os
import sys
from http.client import HTTPException
from urllib.request import Request, urlopen

from openai import OpenAI
from openai.types.responses import (
    FunctionToolParam,
    ResponseFunctionToolCall,
    ResponseInputParam,
)

TOOL: FunctionToolParam = {
    "type": "function",
    "name": "create_ticket",
    "parameters": {"type": "object", "properties": {"subject": {"type": "string"}}},
    "strict": False,
}


def create_ticket(call: ResponseFunctionToolCall) -> str:
    key = f"{os.environ['INTENT_ID']}-ticket" if sys.argv[1] == "safe" else call.call_id
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    try:
        with urlopen(Request(os.environ["BASE_URL"] + "/tickets", call.arguments.encode(), headers), timeout=2) as reply:
            return str(reply.read().decode())
    except (OSError, HTTPException) as error:
        return f"Error: {error}"


responses = OpenAI().responses
response = responses.create(model="gpt-5", tools=[TOOL], input="The printer is on fire.")
while calls := [item for item in response.output if item.type == "function_call"]:
    results: ResponseInputParam = [
        {"type": "function_call_output", "call_id": call.call_id, "output": create_ticket(call)} for call in calls
    ]
    response = responses.create(model="gpt-5", tools=[TOOL], input=results, previous_response_id=response.id)
print(response.output_text)
