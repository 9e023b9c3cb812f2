// Asks Vercel's AI SDK for a typed answer, and for two calls in a row. It throws at a refusal, or if an answer does not fit.
import { openai } from "@ai-sdk/openai";
import { generateObject, generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const { object } = await generateObject({
  model: openai("smollm2"),
  schema: z.object({ name: z.string(), age: z.number().int(), eyes: z.enum(["blue", "brown"]) }),
  prompt: "Ada is 36 years old, and her eyes are brown. Describe her.",
});
console.log("generateObject:", object);

for (const model of [openai("smollm2"), openai.chat("smollm2")]) {
  const { steps } = await generateText({
    model,
    tools: { weather: tool({ inputSchema: z.object({ today: z.boolean() }), execute: async () => "Sunny" }) },
    toolChoice: "required",
    stopWhen: stepCountIs(2),
    prompt: "What is the weather?",
  });
  console.log(`${model.provider}:`, steps.map((step) => step.finishReason));
}
