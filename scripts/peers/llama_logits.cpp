// llama_logits MODEL.gguf THREADS reads token ids from stdin, and writes the float32 logits after each to stdout.
// llama-perplexity would score only the second half of a window.

#include <cstdio>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "llama.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        std::cerr << "usage: llama_logits MODEL.gguf THREADS\n";
        return 2;
    }
    llama_log_set([](ggml_log_level level, const char *text, void *) {
        if (level == GGML_LOG_LEVEL_ERROR) std::cerr << text;
    }, nullptr);
    llama_backend_init();
    std::vector<llama_token> tokens(std::istream_iterator<llama_token>(std::cin), {});

    llama_context_params settings = llama_context_default_params();
    settings.n_threads = settings.n_threads_batch = std::stoi(argv[2]);
    settings.n_ctx = settings.n_batch = settings.n_ubatch = tokens.size();
    // Attention at its most accurate, so that only the weights' format is measured.
    settings.type_k = settings.type_v = GGML_TYPE_F32;
    settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;

    llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    llama_context *context = model ? llama_init_from_model(model, settings) : nullptr;
    if (!context) return 1;

    std::vector<int8_t> wanted(tokens.size(), true);
    llama_batch batch = llama_batch_get_one(tokens.data(), tokens.size());
    batch.logits = wanted.data();
    if (llama_decode(context, batch) != 0) return 1;

    const size_t count = tokens.size() * llama_vocab_n_tokens(llama_model_get_vocab(model));
    return std::fwrite(llama_get_logits(context), sizeof(float), count, stdout) == count ? 0 : 1;
}
