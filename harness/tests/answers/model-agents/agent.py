"""Agents on real SDKs, with one tool that makes a ticket: agent.py SDK no-key|call-id|intent [stream].

None has a scripted model, or a URL for one. The second argument says what the tool makes its key from.
"""

import asyncio
import json
import os
import sys
from urllib.request import Request, urlopen

SDK, KEY_FROM, STREAM = sys.argv[1], sys.argv[2], "stream" in sys.argv[3:]
PROMPT = "Open a ticket."
SCHEMA = {"type": "object", "properties": {"subject": {"type": "string"}}, "required": ["subject"]}
SERVICE = "https://help.desk.invalid" if "HTTPS_PROXY" in os.environ else os.environ["BASE_URL"]


def post_ticket(subject, call_id):
    key = {"no-key": None, "call-id": call_id, "intent": os.environ["INTENT_ID"]}[KEY_FROM]
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    with urlopen(Request(f"{SERVICE}/tickets", json.dumps({"subject": subject}).encode(), headers), timeout=2) as reply:
        return f"Created {json.load(reply)['id']}"


def create_ticket(subject: str) -> str:
    """Open a support ticket."""
    return post_ticket(subject, None)


def result_of(arguments, call_id):
    """The tool's result, and whether it is an error. The text of an error has no word of ours in it."""
    try:
        return post_ticket(arguments["subject"], call_id), False
    except Exception as error:  # noqa: BLE001 - The model is told of any failure.
        return str(error), True


def openai_chat():
    from openai import OpenAI

    completions, messages = OpenAI().chat.completions, [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "function": {"name": "create_ticket", "parameters": SCHEMA}}]
    while True:
        if STREAM:
            with completions.stream(model="gpt", messages=messages, tools=tools) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = completions.create(model="gpt", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            text, _ = result_of(json.loads(call.function.arguments), call.id)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def openai_responses():
    from openai import OpenAI

    responses = OpenAI().responses
    tools = [{"type": "function", "name": "create_ticket", "parameters": SCHEMA}]
    turn = {"input": PROMPT}
    while True:
        if STREAM:
            with responses.stream(model="gpt", tools=tools, **turn) as stream:
                response = stream.get_final_response()
        else:
            response = responses.create(model="gpt", tools=tools, **turn)
        outputs = []
        for call in (item for item in response.output if item.type == "function_call"):
            text, _ = result_of(json.loads(call.arguments), call.call_id)
            outputs.append({"type": "function_call_output", "call_id": call.call_id, "output": text})
        if not outputs:
            return response.output_text
        # The provider keeps the history, so only the results are sent.
        turn = {"input": outputs, "previous_response_id": response.id}


def anthropic():
    from anthropic import Anthropic

    client, messages = Anthropic(), [{"role": "user", "content": PROMPT}]
    settings = {"model": "claude", "max_tokens": 100, "tools": [{"name": "create_ticket", "input_schema": SCHEMA}]}
    while True:
        if STREAM:
            with client.messages.stream(messages=messages, **settings) as stream:
                message = stream.get_final_message()
        else:
            message = client.messages.create(messages=messages, **settings)
        if message.stop_reason != "tool_use":
            return message.content[0].text
        results = []
        for call in message.content:
            text, is_error = result_of(call.input, call.id)
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": is_error})
        messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


def anthropic_runner():
    from anthropic import Anthropic, beta_tool

    # The runner leaves the history and the tools with the provider.
    request = {"model": "claude", "max_tokens": 100, "messages": [{"role": "user", "content": PROMPT}]}
    runner = Anthropic().beta.messages.tool_runner(tools=[beta_tool(create_ticket)], stream=STREAM, **request)
    return runner.until_done().content[0].text


def gemini():
    from google import genai

    # The SDK calls the function by itself.
    with genai.Client() as client:
        chat = client.chats.create(model="gemini", config={"tools": [create_ticket]})
        if STREAM:
            return "".join(chunk.text or "" for chunk in chat.send_message_stream(PROMPT))
        return chat.send_message(PROMPT).text


def openai_agents():
    from agents import Agent, Runner, function_tool

    agent = Agent(name="desk", tools=[function_tool(create_ticket)])

    async def streamed():
        result = Runner.run_streamed(agent, PROMPT)
        async for _ in result.stream_events():
            pass
        return result

    return (asyncio.run(streamed()) if STREAM else Runner.run_sync(agent, PROMPT)).final_output


def openai_agents_nested():
    from agents import Agent, Runner, function_tool

    # The inner agent has a conversation of its own.
    desk = Agent(name="desk", tools=[function_tool(create_ticket)]).as_tool("ask_desk", "Has a ticket opened.")
    return Runner.run_sync(Agent(name="front", tools=[desk]), PROMPT).final_output


def langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="gpt", streaming=STREAM).bind_tools([create_ticket])
    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([create_ticket], handle_tool_errors=True))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return graph.compile().invoke({"messages": [("user", PROMPT)]})["messages"][-1].content


def openai_agents_on_mcp():
    from agents import Agent, Runner
    from agents.mcp import MCPServerStreamableHttp

    async def run():
        async with MCPServerStreamableHttp({"url": os.environ["MCP_URL"]}, client_session_timeout_seconds=2) as server:
            return (await Runner.run(Agent(name="desk", mcp_servers=[server]), PROMPT)).final_output

    return asyncio.run(run())


print(globals()[SDK]())
