// The peer of the GPU's JPEG encoder: nvJPEG at quality 85 on a 480x480 part of a picture.
//
// Usage: nvjpeg PICTURE.jpg. The graph's figure leaves out fetching the results, so it is a
// ceiling.
#include <nvjpeg.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>

static const int SIDE = 480, PICTURES = 2048, BRANCHES = 64;
static nvjpegHandle_t library;
static nvjpegImage_t source;

static void check(int status) {
    if (status == 0)
        return;
    fprintf(stderr, "nvjpeg: failed with status %d\n", status);
    exit(EXIT_FAILURE);
}

struct encoder {
    cudaStream_t stream;
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t parameters;
    uint8_t *bytes;

    encoder() {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        check(cudaMallocHost(&bytes, 3 * SIDE * SIDE));
        check(nvjpegEncoderStateCreate(library, &state, stream));
        check(nvjpegEncoderParamsCreate(library, &parameters, stream));
        check(nvjpegEncoderParamsSetQuality(parameters, 85, stream));
        check(nvjpegEncoderParamsSetSamplingFactors(parameters, NVJPEG_CSS_420, stream));
        check(start());
        fetch();
    }
    int start() {
        return nvjpegEncodeImage(library, state, parameters, &source, NVJPEG_INPUT_RGBI, SIDE, SIDE,
                                 stream);
    }
    void fetch() {
        size_t size = 3 * SIDE * SIDE;
        check(nvjpegEncodeRetrieveBitstream(library, state, bytes, &size, stream));
        check(cudaStreamSynchronize(stream));
    }
};

template <typename Work> static void report(const char *what, int number, Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    printf("nvJPEG, %d %s  %.0f  pictures/s\n", number, what, PICTURES / taken.count());
}

// Each thread starts `depth` pictures on streams of their own, and then fetches them.
static void on_threads(std::vector<encoder> &encoders, int count, int depth) {
    std::vector<std::jthread> threads;
    for (int t = 0; t < count; t++) {
        threads.emplace_back([&, t] {
            for (int done = 0; done < PICTURES; done += count * depth) {
                for (int i = 0; i < depth; i++)
                    check(encoders[t * depth + i].start());
                for (int i = 0; i < depth; i++)
                    encoders[t * depth + i].fetch();
            }
        });
    }
}

static void in_a_graph(std::vector<encoder> &encoders) {
    cudaStream_t root = encoders[0].stream;
    cudaEvent_t fork, join;
    check(cudaEventCreate(&fork) | cudaEventCreate(&join));
    int failed =
        cudaStreamBeginCapture(root, cudaStreamCaptureModeRelaxed) | cudaEventRecord(fork, root);
    for (encoder &one : encoders) {
        failed |= cudaStreamWaitEvent(one.stream, fork);
        failed |= one.start();
        failed |= cudaEventRecord(join, one.stream);
        failed |= cudaStreamWaitEvent(root, join);
    }
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    if (cudaStreamEndCapture(root, &graph) || failed) {
        puts("nvJPEG cannot be captured in a graph");
        return;
    }
    check(cudaGraphInstantiate(&ready, graph));
    check(cudaGraphLaunch(ready, root));
    check(cudaStreamSynchronize(root));
    report("in one graph", BRANCHES, [&] {
        for (int done = 0; done < PICTURES; done += BRANCHES)
            check(cudaGraphLaunch(ready, root));
        check(cudaStreamSynchronize(root));
    });
}

int main(int argc, char **argv) {
    check(argc != 2);
    std::ifstream file(argv[1], std::ios::binary);
    std::vector<uint8_t> jpeg(std::istreambuf_iterator<char>(file), {});
    int parts = 0, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
    nvjpegChromaSubsampling_t subsampling;
    nvjpegJpegState_t decoder;
    check(nvjpegCreateSimple(&library));
    check(nvjpegJpegStateCreate(library, &decoder));
    check(nvjpegGetImageInfo(library, jpeg.data(), jpeg.size(), &parts, &subsampling, widths,
                             heights));
    check(widths[0] < SIDE || heights[0] < 2 * SIDE);
    source.pitch[0] = 3 * widths[0];
    check(cudaMalloc(&source.channel[0], source.pitch[0] * heights[0]));
    check(nvjpegDecode(library, decoder, jpeg.data(), jpeg.size(), NVJPEG_OUTPUT_RGBI, &source,
                       nullptr));
    check(cudaDeviceSynchronize());
    source.channel[0] += heights[0] / 2 * source.pitch[0];

    std::vector<encoder> encoders(BRANCHES);
    for (int threads : {2, 16})
        report("threads", threads, [&] { on_threads(encoders, threads, 1); });
    report("threads with 32 streams each", 2, [&] { on_threads(encoders, 2, BRANCHES / 2); });
    in_a_graph(encoders);
}
