// Agents on real SDKs for Node, with one tool that makes a ticket: agent.mjs SDK no-key|call-id|intent [stream].
const [sdk, keyFrom, stream] = process.argv.slice(2);
const prompt = "Open a ticket.";
const schema = { type: "object", properties: { subject: { type: "string" } }, required: ["subject"] };
const service = process.env.HTTPS_PROXY ? "https://help.desk.invalid" : process.env.BASE_URL;

async function resultOf({ subject }, callId) {
  const key = { "call-id": callId, intent: process.env.INTENT_ID }[keyFrom];
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  try {
    const request = { method: "POST", headers, body: JSON.stringify({ subject }), signal: AbortSignal.timeout(2000) };
    return await (await fetch(`${service}/tickets`, request)).text();
  } catch (error) {
    return error.message;
  }
}

const agents = {
  async "openai-chat"() {
    const { default: OpenAI } = await import("openai");
    const tool = { name: "create_ticket", parameters: schema, parse: JSON.parse, function: (it) => resultOf(it) };
    const request = { model: "gpt", messages: [{ role: "user", content: prompt }], stream: Boolean(stream) };
    return new OpenAI().chat.completions.runTools({ ...request, tools: [{ type: "function", function: tool }] }).finalContent();
  },

  async "openai-responses"() {
    const { default: OpenAI } = await import("openai");
    const { responses } = new OpenAI();
    const tools = [{ type: "function", name: "create_ticket", parameters: schema }];
    const request = { model: "gpt", tools, input: [{ role: "user", content: prompt }] };
    for (;;) {
      const { output } = await (stream ? responses.stream(request).finalResponse() : responses.create(request));
      const [item] = output;
      if (item.type !== "function_call") return item.content[0].text;
      const result = await resultOf(JSON.parse(item.arguments), item.call_id);
      request.input.push(item, { type: "function_call_output", call_id: item.call_id, output: result });
    }
  },

  async anthropic() {
    const { default: Anthropic } = await import("@anthropic-ai/sdk");
    const { messages } = new Anthropic();
    const tools = [{ name: "create_ticket", input_schema: schema }];
    const request = { model: "claude", max_tokens: 100, tools, messages: [{ role: "user", content: prompt }] };
    for (;;) {
      const { content } = await (stream ? messages.stream(request).finalMessage() : messages.create(request));
      const [block] = content;
      if (block.type !== "tool_use") return block.text;
      const result = { type: "tool_result", tool_use_id: block.id, content: await resultOf(block.input, block.id) };
      request.messages.push({ role: "assistant", content }, { role: "user", content: [result] });
    }
  },

  async gemini() {
    const { GoogleGenAI } = await import("@google/genai");
    const config = { tools: [{ functionDeclarations: [{ name: "create_ticket", parametersJsonSchema: schema }] }] };
    const chat = new GoogleGenAI({}).chats.create({ model: "gemini", config });
    let message = prompt;
    for (;;) {
      let reply;
      if (stream) for await (const chunk of await chat.sendMessageStream({ message })) reply = chunk;
      else reply = await chat.sendMessage({ message });
      if (!reply.functionCalls) return reply.text;
      const [{ id, name, args }] = reply.functionCalls;
      message = [{ functionResponse: { id, name, response: { output: await resultOf(args, id) } } }];
    }
  },
};

console.log(await agents[sdk]());
