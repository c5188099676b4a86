"""A LangGraph agent whose one tool charges a card and then sends a receipt.

    retrylab check-client --success-text Done -- python3 examples/recipes/agent.py safe
    retrylab check-client --success-text Done -- python3 examples/recipes/agent.py unsafe

When the receipt fails, LangGraph runs the whole node again, and with it the charge.
"""

import json
import os
import sys
import uuid
from http.client import HTTPException
from urllib.request import Request, urlopen

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import RetryPolicy


def post(path: str, body: dict[str, object], key: str) -> None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    with urlopen(Request(os.environ["BASE_URL"] + path, json.dumps(body).encode(), headers), timeout=2) as reply:
        json.load(reply)


@tool
def bill(amount: int) -> str:
    """Charge the customer's card, and email a receipt."""
    order = os.environ["INTENT_ID"]
    # A key that is made inside the node is a new one each time that the node runs.
    charge_key = f"{order}-charge" if sys.argv[1] == "safe" else str(uuid.uuid4())
    post("/charges", {"amount": amount}, charge_key)
    post("/emails", {"subject": "Your receipt"}, f"{order}-receipt")
    return "billed"


# The check compares runs, so the model has to say the same in each. This one reads from a script.
# With --model-calls, an agent can keep its real model class instead.
script = [AIMessage("", tool_calls=[{"name": "bill", "args": {"amount": 100}, "id": "1"}]), AIMessage("Done.")]
model = GenericFakeChatModel(messages=iter(script))


def think(state: MessagesState) -> dict[str, list[AnyMessage]]:
    return {"messages": [model.invoke(state["messages"])]}


retries = RetryPolicy(max_attempts=4, initial_interval=1, jitter=False, retry_on=(OSError, HTTPException))
graph = StateGraph(MessagesState)
graph.add_node("think", think)
graph.add_node("tools", ToolNode([bill], handle_tool_errors=False), retry_policy=retries)
graph.add_edge(START, "think")
graph.add_conditional_edges("think", tools_condition)
graph.add_edge("tools", "think")
print(graph.compile().invoke({"messages": [HumanMessage("Bill order 42.")]})["messages"][-1].content)
