export interface Model {
    /** The repository on Hugging Face. */
    weights: string;
    /** Without the parser for this model, vLLM refuses tools or leaves the calls in the text. */
    toolParser: string;
    /** Keeps the model's thinking out of the answer's text. */
    reasoningParser: string;
    /** The longest prompt plus answer, in tokens. */
    contextLength: number;
}

// LiteLLM has routes for every model here, running or not, so a swap between two of them does not restart LiteLLM.
export const models: Record<string, Model> = {
    "qwen3-14b": { weights: "Qwen/Qwen3-14B", toolParser: "hermes", reasoningParser: "qwen3", contextLength: 32_768 },
    "glm-4.7-flash": { weights: "zai-org/GLM-4.7-Flash", toolParser: "glm47", reasoningParser: "glm45", contextLength: 32_768 },
};
