// Asks Vercel's AI SDK for a typed answer. It throws if the answer does not fit the schema.
import { openai } from "@ai-sdk/openai";
import { generateObject } from "ai";
import { z } from "zod";

const { object } = await generateObject({
  model: openai("smollm2"),
  schema: z.object({ name: z.string(), age: z.number().int(), eyes: z.enum(["blue", "brown"]) }),
  prompt: "Ada is 36 years old, and her eyes are brown. Describe her.",
});
console.log("generateObject:", object);
