// The GPU peer: nvCOMP's zstd and ANS on 16-bit voxels, after a delta and a byte split.
//
// Usage: nvcomp VOLUME.raw. The time leaves out undoing the delta and the split.
#include <nvcomp/ans.h>
#include <nvcomp/zstd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <numeric>
#include <vector>

static const size_t CHUNK_BYTES = 64 << 10;

static void check(int status) {
    if (status == 0)
        return;
    fprintf(stderr, "nvcomp: failed with status %d\n", status);
    exit(EXIT_FAILURE);
}

template <typename T> static T *upload(const std::vector<T> &host) {
    T *device = nullptr;
    check(cudaMalloc(&device, host.size() * sizeof(T)));
    check(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
    return device;
}

template <typename T> static std::vector<T> download(const T *device, size_t count) {
    std::vector<T> host(count);
    check(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDefault));
    return host;
}

static void **chunks_of(uint8_t *device, size_t count, size_t stride) {
    std::vector<void *> chunks(count);
    for (size_t i = 0; i < count; i++)
        chunks[i] = device + i * stride;
    return upload(chunks);
}

// Zigzag differences along x: all low bytes, then all high ones.
static std::vector<uint8_t> prepare(const char *path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    check(!file);
    std::vector<uint16_t> voxels(file.tellg() / 2);
    file.seekg(0).read((char *)voxels.data(), 2 * voxels.size());
    std::vector<uint8_t> bytes((2 * voxels.size() + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES);
    for (size_t i = 0; i < voxels.size(); i++) {
        int16_t difference = voxels[i] - (i ? voxels[i - 1] : 0);
        uint16_t zigzag = 2 * difference ^ difference >> 15;
        bytes[i] = zigzag;
        bytes[voxels.size() + i] = zigzag >> 8;
    }
    return bytes;
}

static void measure(const char *name, const std::vector<uint8_t> &bytes, auto packing,
                    auto unpacking, auto largest, auto pack_room, auto unpack_room, auto pack,
                    auto unpack) {
    size_t count = bytes.size() / CHUNK_BYTES, stride = 0, pack_bytes = 0, unpack_bytes = 0;
    check(largest(CHUNK_BYTES, packing, &stride));
    check(pack_room(count, CHUNK_BYTES, packing, &pack_bytes, bytes.size()));
    check(unpack_room(count, CHUNK_BYTES, unpacking, &unpack_bytes, bytes.size()));
    stride = (stride + 255) / 256 * 256;
    uint8_t *plain = upload(bytes), *scratch = nullptr;
    check(cudaMalloc(&scratch, std::max(pack_bytes, unpack_bytes) + 1));
    void **chunks = chunks_of(plain, count, CHUNK_BYTES);
    void **packed = chunks_of(upload(std::vector<uint8_t>(count * stride)), count, stride);
    std::vector<size_t> whole(count, CHUNK_BYTES);
    size_t *sizes = upload(whole), *packed_sizes = upload(whole), *actual = upload(whole);
    nvcompStatus_t *statuses = upload(std::vector<nvcompStatus_t>(count));
    check(pack(chunks, sizes, CHUNK_BYTES, count, scratch, pack_bytes, packed, packed_sizes,
               packing, statuses, nullptr));
    check(cudaMemset(plain, 0, bytes.size()));
    check(cudaDeviceSynchronize());

    std::vector<double> ms(51);
    for (double &one : ms) {
        auto start = std::chrono::steady_clock::now();
        check(unpack(packed, packed_sizes, sizes, actual, count, scratch, unpack_bytes, chunks,
                     unpacking, statuses, nullptr));
        check(cudaDeviceSynchronize());
        one = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                  .count();
    }
    check(download(plain, bytes.size()) != bytes);
    std::sort(ms.begin(), ms.end());
    std::vector<size_t> found = download(packed_sizes, count);
    printf("nvCOMP %s decode  %.3f  ms\n", name, ms[ms.size() / 2]);
    printf("nvCOMP %s size  %.3f  bits/voxel\n", name,
           16 * std::accumulate(found.begin(), found.end(), 0.0) / bytes.size());
}

#define MEASURE(codec, bytes)                                                                      \
    measure(#codec, bytes, nvcompBatched##codec##CompressDefaultOpts,                              \
            nvcompBatched##codec##DecompressDefaultOpts,                                           \
            nvcompBatched##codec##CompressGetMaxOutputChunkSize,                                   \
            nvcompBatched##codec##CompressGetTempSizeAsync,                                        \
            nvcompBatched##codec##DecompressGetTempSizeAsync, nvcompBatched##codec##CompressAsync, \
            nvcompBatched##codec##DecompressAsync)

int main(int argc, char **argv) {
    check(argc != 2);
    std::vector<uint8_t> bytes = prepare(argv[1]);
    MEASURE(Zstd, bytes);
    MEASURE(ANS, bytes);
}
