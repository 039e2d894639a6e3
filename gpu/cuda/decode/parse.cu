// A warp reads one brick's zerotree, a lane for each family, and then a lane for each Huffman
// chunk.
#include "gpu/cuda/decode/job.cuh"

static constexpr uint32_t MOST_WARPS = 20, BLOCKS_PER_MULTIPROCESSOR = 2;

#if __CUDA_ARCH__ == 750 // its multiprocessors hold only 32 warps
#define RESIDENT_BLOCKS 1
#else
#define RESIDENT_BLOCKS BLOCKS_PER_MULTIPROCESSOR
#endif

static __device__ __align__(16) vw_code_table code_tables[VW_CODES];

struct __align__(8) chunk {
    uint32_t at : 18; // bits into its segment
    uint32_t segment : 5;
    uint32_t symbols : 9;
    uint16_t symbols_at, code;
};

struct parser {
    vw_family family; // this lane's
    uint32_t open;
    uint32_t symbol_bytes, chunk_count;
    uint32_t empty_planes; // of this lane's family, so far
    int wanted;            // families
    chunk *chunks;
};

VW_DEVICE_INLINE uint32_t lane_index() {
    return threadIdx.x % VW_WARP;
}

VW_DEVICE_INLINE const uint8_t *aligned(const uint8_t *bytes) {
    return (const uint8_t *)((uintptr_t)bytes & ~(uintptr_t)3);
}

// Each lane in turn takes a bit for each of its candidates.
VW_DEVICE_INLINE uint64_t take_in_turn(const uint8_t *bytes, uint32_t *at, uint64_t candidates) {
    if (!__any_sync(VW_ALL_LANES, candidates != 0))
        return 0;
    uint32_t count = vw_popcount(candidates), end = *at + vw_warp_scan(count);
    *at = vw_last_lane(end);
    return vw_deposit(vw_peek(bytes, end - count), candidates);
}

// Reads the chunks' heads, and lists the chunks that are wanted. `totals` and `wanted` count the
// first bytes in their low 16 bits, and the second bytes above. Returns where the signs start.
VW_DEVICE_INLINE uint32_t list_chunks(parser &p, const uint8_t *bytes, int segment, uint32_t at,
                                      uint32_t totals, uint32_t wanted, uint32_t symbols_at) {
    enum { PER_STREAM = VW_WARP / 2 };
    int stream = lane_index() / PER_STREAM, done = lane_index() % PER_STREAM * VW_CHUNK_SYMBOLS;
    int symbols = VW_CLAMP((int)(totals >> 16 * stream & 0xffff) - done, 0, VW_CHUNK_SYMBOLS);
    int needed = VW_MIN((int)(wanted >> 16 * stream & 0xffff) - done, symbols);
    uint32_t width = symbols ? VW_SELECTOR_BITS + vw_chunk_length_bits(symbols) : 0;
    uint32_t head_end = at + vw_warp_scan(width), head_at = head_end - width;
    vw_chunk_head head = vw_read_chunk_head(bytes, &head_at, stream, symbols);
    uint32_t bits = symbols ? head.bits : 0, end = vw_last_lane(head_end) + vw_warp_scan(bits);
    uint32_t listed = __ballot_sync(VW_ALL_LANES, needed > 0);
    if (needed > 0)
        p.chunks[p.chunk_count + __popc(listed & ((1U << lane_index()) - 1))] = {
            end - bits, (uint32_t)segment, (uint32_t)needed,
            (uint16_t)((symbols_at >> 16 * stream) + done), (uint16_t)head.code};
    p.chunk_count += __popc(listed);
    return vw_last_lane(end);
}

VW_DEVICE_INLINE bool parse_plane(parser &p, const vw_brick &brick, int segment, vw_bytes bytes,
                                  vw_parsed_plane *out) {
    uint32_t lane = lane_index(), skew = (uintptr_t)bytes.data % 4;
    uint32_t at = vw_plane_start(&brick, segment) + 8 * skew;
    bytes = {aligned(bytes.data), bytes.size + skew};
    if (p.open != VW_ALL_LANES)
        p.open = vw_read_tree(bytes.data, &at, p.open);
    uint64_t live = p.open >> lane & 1
                        ? vw_live_groups(&p.family, brick.planes - 1 - segment, vw_depth(&brick))
                        : 0;
    uint64_t new_words = take_in_turn(bytes.data, &at, vw_word_candidates(&p.family, live));
    uint64_t new_groups =
        take_in_turn(bytes.data, &at, vw_group_candidates(&p.family, live, new_words));
    uint64_t groups[VW_STREAMS];
    vw_advance_family(&p.family, live, new_groups, groups);

    uint32_t coded[2], older[2]; // of each half
    VW_UNROLL
    for (int half = 0; half < 2; half++) {
        coded[half] = __popc(groups[VW_FIRST] >> 32 * half) | __popc(groups[VW_SECOND] >> 32 * half)
                                                                  << 16;
        older[half] = __popc(groups[VW_OLDER] >> 32 * half);
    }
    uint32_t coded_end = vw_warp_scan(coded[0] + coded[1]),
             older_end = vw_warp_scan(older[0] + older[1]);
    uint32_t wanted = __shfl_sync(VW_ALL_LANES, coded_end, p.wanted - 1);
    uint32_t second_at = p.symbol_bytes + VW_ROUND_UP(wanted & 0xffff, VW_SYMBOL_STEP);
    uint32_t symbols_at = p.symbol_bytes | second_at << 16;
    p.symbol_bytes = second_at + VW_ROUND_UP(wanted >> 16, VW_SYMBOL_STEP);
    uint32_t older_bytes = vw_last_lane(older_end), older_start = bytes.size - older_bytes;
    p.empty_planes += !(p.family.latest | p.family.older);
    if (lane < p.wanted) {
        uint32_t middle = symbols_at + coded_end - coded[1];
        uint32_t older_middle = older_start % 4 + older_end - older[1];
        *(uint4 *)&out->halves[2 * lane] = {(uint32_t)new_groups, middle - coded[0],
                                            (uint32_t)(new_groups >> 32), middle};
        *(uint32_t *)&out->older_at[2 * lane] = (older_middle - older[0]) | older_middle << 16;
    }
    uint32_t signs_at =
        list_chunks(p, bytes.data, segment, at, vw_last_lane(coded_end), wanted, symbols_at);
    if (lane == 0) {
        *(uint4 *)out->signs = {};
        out->words = (const uint32_t *)bytes.data;
        out->older = out->words + older_start / 4;
        out->signs_at = signs_at;
        out->older_start = older_start;
    }
    return VW_CEIL_DIV(signs_at, 8) + older_bytes <= bytes.size;
}

// It may decode up to 15 symbols too many. The window starts a bit early, which makes it an offset.
VW_DEVICE_INLINE void decode_chunk(const uint32_t *words, chunk own, const vw_code_table *tables,
                                   uint8_t *out) {
    uint32_t at = own.at - 1, next = at / 32, table = own.code * sizeof(vw_code_table);
    auto look_up = [=](uint32_t window) -> uint32_t {
        return *(const uint16_t *)((const uint8_t *)tables +
                                   (table | (window & (sizeof(vw_code_table) - 2))));
    };
    vw_prefetch(words + next, own.symbols + 32, 0, 1);
    uint32_t low = __ldg(words + next), high = __ldg(words + next + 1),
             ahead = __ldg(words + next + 2);
    for (uint32_t done = 0; done < own.symbols; done += VW_SYMBOL_STEP) {
        uint32_t pairs[VW_SYMBOL_STEP / 2];
        VW_UNROLL
        for (int i = 0; i < VW_SYMBOL_STEP / 2; i++) {
            uint32_t window = __funnelshift_r(low, high, at), first = look_up(window);
            uint32_t second = look_up(__funnelshift_r(window, 0, first));
            pairs[i] = __byte_perm(first, second, 0x51);
            uint32_t before = at;
            at += first + second; // only the low 6 bits matter, and the symbols lie above them
            if ((at ^ before) & 32) {
                low = high;
                high = ahead;
                ahead = __ldg(words + ++next + 2);
            }
        }
        *(uint4 *)(out + done) = {
            __byte_perm(pairs[0], pairs[1], 0x5410), __byte_perm(pairs[2], pairs[3], 0x5410),
            __byte_perm(pairs[4], pairs[5], 0x5410), __byte_perm(pairs[6], pairs[7], 0x5410)};
    }
}

VW_DEVICE_INLINE vw_bytes bytes_of_lane(vw_bytes own, int lane) {
    return {(const uint8_t *)__shfl_sync(VW_ALL_LANES, (uintptr_t)own.data, lane),
            __shfl_sync(VW_ALL_LANES, own.size, lane)};
}

VW_DEVICE_INLINE void parse_brick(const vw_decode_job &job, uint32_t target,
                                  const vw_code_table *tables, chunk *chunks) {
    const vw_brick brick = job.batch.bricks[job.targets[target].entry];
    vw_parsed *parsed = vw_parsed_of(job, target);
    int lane = lane_index(), planes = VW_MIN(brick.received, brick.planes);
    vw_bytes segment = {job.batch.data, 0}; // each lane knows one
    if (lane < planes) {
        segment = vw_segment_bytes(&job.batch, &brick, lane);
        vw_prefetch(segment.data, VW_MIN(segment.size, 256), 0, 1);
    }
    parser p = {vw_start_family(&brick, &job.batch.banks[brick.bank], lane)};
    p.open = __ballot_sync(VW_ALL_LANES, !p.family.existing);
    p.wanted = vw_families_at_level(job.output.level);
    p.chunks = chunks;
    for (int i = 0; i < planes; i++) {
        if (!parse_plane(p, brick, i, bytes_of_lane(segment, i), &vw_planes_of(parsed)[i])) {
            *job.damaged = 1;
            planes = p.chunk_count = 0;
        }
    }
    for (int step = 1; step < 4; step *= 2)
        p.empty_planes = min(p.empty_planes, __shfl_xor_sync(VW_ALL_LANES, p.empty_planes, step));
    if (lane % 4 == 0)
        parsed->first_plane[lane / 4] = p.empty_planes;
    if (lane == 0) {
        parsed->plane_count = planes;
        parsed->symbol_bytes = p.symbol_bytes;
    }
    __syncwarp();
    // The top planes' chunks are short, so those are left for a second round.
    for (int left = p.chunk_count; left > 0; left -= VW_WARP) {
        chunk own = chunks[VW_MAX(left - 1 - lane, 0)];
        const uint8_t *bytes = aligned(bytes_of_lane(segment, own.segment).data);
        if (lane < left)
            decode_chunk((const uint32_t *)bytes, own, tables, parsed->symbols + own.symbols_at);
    }
}

static __global__ void __launch_bounds__(MOST_WARPS *VW_WARP, RESIDENT_BLOCKS)
    parse(const __grid_constant__ vw_decode_job job) {
    __shared__ __align__(16) vw_code_table tables[VW_CODES];
    __shared__ chunk chunks[MOST_WARPS][VW_MAX_CHUNKS];
    for (uint32_t i = threadIdx.x; i < sizeof tables / sizeof(uint4); i += blockDim.x)
        ((uint4 *)tables)[i] = ((const uint4 *)code_tables)[i];
    __syncthreads();
    uint32_t warp = threadIdx.x / VW_WARP, target = warp * gridDim.x + blockIdx.x;
    if (target < job.count)
        parse_brick(job, target, tables, chunks[warp]);
}

vw_status vw_prepare_parse(void) {
    cudaFuncAttributes attributes;
    VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, parse));
    return vw_cuda_status(cudaMemcpyToSymbol(code_tables, vw_tables.decode, sizeof code_tables));
}

void vw_launch_parse(const vw_decode_job &job, int multiprocessors, cudaStream_t stream) {
    uint32_t warps = VW_CEIL_DIV(job.count, multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    warps = VW_CLAMP(warps, 4, MOST_WARPS);
    parse<<<VW_CEIL_DIV(job.count, warps), warps * VW_WARP, 0, stream>>>(job);
}
