"""Calls serve with the official Python package. Each line of stdin is a request, and gets one line of stdout."""

import json
import sys

import openai
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionUserMessageParam

client = openai.OpenAI(max_retries=0)  # reads OPENAI_BASE_URL and OPENAI_API_KEY
MESSAGES: list[ChatCompletionUserMessageParam] = [{"role": "user", "content": "hi"}]
WEATHER: ChatCompletionFunctionToolParam = {"type": "function", "function": {"name": "weather"}}


def stream(model: str) -> str:
    chunks = client.chat.completions.create(model=model, messages=MESSAGES, stream=True)
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def call_tool(model: str) -> str:
    reply = client.chat.completions.create(model=model, messages=MESSAGES, tools=[WEATHER])
    calls = reply.choices[0].message.tool_calls or []
    return ",".join(call.function.name for call in calls if call.type == "function")


for line in sys.stdin:
    action, model = line.split()
    try:
        result = {"text": stream(model) if action == "stream" else call_tool(model)}
    except openai.APIError as error:
        result = {"error": str(error)}
    print(json.dumps(result), flush=True)
