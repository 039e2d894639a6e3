// Voronoi diagrams on CUDA: a block for each tile, and a thread for each pixel.
#include "gpu/cuda/device.cuh"
#include "gpu/kernels/voronoi/cull.h"
#include "gpu/kernels/voronoi/draw.h"
#include "gpu/kernels/voronoi/faces.h"
#include "gpu/voronoi_backend.h"

enum { WARP = 32, COLUMNS = VW_LEAF * VW_LEAF, MEASURERS = 128, PIXELS_X = 8, PIXELS_Y = 16 };

static const unsigned EVERY_LANE = 0xFFFFFFFFU;

// The part of a parent's list that one warp looks at. Parts follow each other, as warps do.
struct share {
    const int32_t *atoms;
    uint32_t first, end;
};

// All of the block's threads get the same atom. Any that is near the middle would do for culling.
template <int WARPS>
static __device__ int32_t nearest_atom(const vw_diagram &diagram, const vw_bounds &bounds,
                                       share mine) {
    __shared__ float distances[WARPS];
    __shared__ int32_t atoms[WARPS];
    float least = INFINITY;
    int32_t nearest = 0;
#pragma unroll 2
    for (uint32_t i = mine.first + threadIdx.x; i < mine.end; i += WARP) {
        float distance = vw_sight(&bounds, diagram.balls[mine.atoms[i]]).distance;
        nearest = distance < least ? mine.atoms[i] : nearest;
        least = fminf(least, distance);
    }
    for (int round = 0; round < (WARPS > 1 ? 2 : 1); round++) {
        if (round == 1) {
            if (threadIdx.x == 0) {
                distances[threadIdx.y] = least;
                atoms[threadIdx.y] = nearest;
            }
            __syncthreads();
            least = distances[threadIdx.x % WARPS];
            nearest = atoms[threadIdx.x % WARPS];
        }
        float best = least;
        for (int step = WARP / 2; step > 0; step /= 2)
            best = fminf(best, __shfl_xor_sync(EVERY_LANE, best, step));
        nearest =
            __shfl_sync(EVERY_LANE, nearest, __ffs(__ballot_sync(EVERY_LANE, least == best)) - 1);
        least = best;
    }
    return nearest;
}

// Returns how many of a warp's atoms may matter, and writes them in order unless `kept` is NULL.
static __device__ uint32_t sift(const vw_diagram &diagram, const vw_bounds &bounds,
                                const vw_sighting &nearest, share mine, int32_t *kept) {
    uint32_t count = 0;
    for (uint32_t first = mine.first; first < mine.end; first += WARP) {
        uint32_t i = first + threadIdx.x;
        int32_t atom = i < mine.end ? mine.atoms[i] : -1;
        bool keep = atom >= 0 && vw_may_matter(&diagram, &bounds, &nearest, diagram.balls[atom]);
        unsigned votes = __ballot_sync(EVERY_LANE, keep);
        if (keep && kept)
            kept[count + __popc(votes & ((1U << threadIdx.x) - 1))] = atom;
        count += __popc(votes);
    }
    return count;
}

// Large tiles are few and their parents' lists are long, so they take more warps.
template <int LEVEL, int WARPS>
static __global__ void __launch_bounds__(WARPS *WARP)
    cull_tile(const __grid_constant__ vw_diagram diagram) {
    __shared__ uint32_t counts[WARPS];
    __shared__ unsigned long long first;
    const vw_tiling *tiling = &diagram.levels[LEVEL];
    int32_t corner[3];
    vw_tile_corner(tiling, blockIdx.x, corner);
    vw_span parent = *vw_span_at(tiling - 1, corner);
    bool leader = threadIdx.x == 0 && threadIdx.y == 0;
    if (parent.count == 0) {
        if (leader)
            tiling->spans[blockIdx.x] = parent;
        return;
    }
    uint32_t each = VW_CEIL_DIV(parent.count, WARPS * WARP) * WARP;
    share mine = {diagram.lists + parent.first, threadIdx.y * each,
                  min((threadIdx.y + 1) * each, parent.count)};
    vw_bounds bounds = vw_tile_bounds(&diagram, tiling, corner);
    vw_sighting nearest =
        vw_sight(&bounds, diagram.balls[nearest_atom<WARPS>(diagram, bounds, mine)]);
    uint32_t own = sift(diagram, bounds, nearest, mine, NULL), before = 0, total = 0;
    if (threadIdx.x == 0)
        counts[threadIdx.y] = own;
    __syncthreads();
    for (unsigned warp = 0; warp < WARPS; warp++) {
        before += warp < threadIdx.y ? counts[warp] : 0;
        total += counts[warp];
    }
    if (leader)
        first = total ? atomicAdd(diagram.lists_used, (unsigned long long)total) : 0;
    __syncthreads();
    bool fits = first + total <= diagram.list_capacity;
    if (leader)
        tiling->spans[blockIdx.x] = fits ? vw_span{(uint32_t)first, total} : parent;
    if (fits && own)
        sift(diagram, bounds, nearest, mine, diagram.lists + first + before);
}

static vw_status cull(vw_queue *queue, const vw_diagram *diagram, int level) {
    static const struct {
        void (*kernel)(vw_diagram);
        unsigned warps;
    } levels[] = {{cull_tile<1, 32>, 32}, {cull_tile<2, 8>, 8}, {cull_tile<3, 1>, 1}};
    levels[level - 1]
        .kernel<<<vw_tile_count(&diagram->levels[level]), dim3(WARP, levels[level - 1].warps), 0,
                  vw_cuda_enter(queue)->stream>>>(*diagram);
    return vw_cuda_status(cudaGetLastError());
}

static __global__ void __launch_bounds__(COLUMNS)
    label_leaf(const __grid_constant__ vw_diagram diagram, uint32_t *labels, float *distances) {
    const int32_t corner[3] = {(int32_t)blockIdx.x * VW_LEAF, (int32_t)blockIdx.y * VW_LEAF,
                               (int32_t)blockIdx.z * VW_LEAF};
    const int32_t *dims = diagram.dims;
    int32_t x = corner[0] + (int32_t)threadIdx.x, y = corner[1] + (int32_t)threadIdx.y;
    if (x >= dims[0] || y >= dims[1])
        return;
    vw_column column;
    vw_label_column(&diagram, vw_candidates_at(&diagram, corner), x, y, corner[2], &column);
    size_t slice = (size_t)dims[0] * dims[1], index = corner[2] * slice + y * dims[0] + x;
#pragma unroll
    for (int i = 0; i < VW_LEAF; i++, index += slice) {
        if (corner[2] + i >= dims[2])
            break;
        labels[index] = (uint32_t)column.labels[i];
        if (distances)
            distances[index] = column.distances[i];
    }
}

static vw_status label(vw_queue *queue, const vw_diagram *diagram, uint32_t *labels,
                       float *distances) {
    vw_tiling leaves = vw_leaves(diagram);
    label_leaf<<<dim3(leaves.counts[0], leaves.counts[1], leaves.counts[2]), dim3(VW_LEAF, VW_LEAF),
                 0, vw_cuda_enter(queue)->stream>>>(*diagram, labels, distances);
    return vw_cuda_status(cudaGetLastError());
}

// The cut edges are gathered first, so that whole warps walk them.
static __global__ void __launch_bounds__(MEASURERS)
    measure_leaf(const __grid_constant__ vw_diagram diagram,
                 const __grid_constant__ vw_face_table table) {
    __shared__ int32_t owners[VW_LEAF_SAMPLES], count;
    __shared__ uint16_t edges[VW_LEAF_EDGES];
    const vw_leaf leaf = vw_leaf_of(&diagram, blockIdx.x);
    if (leaf.candidates.count == 0)
        return;
    if (threadIdx.x == 0)
        count = 0;
    for (int32_t sample = threadIdx.x; sample < VW_LEAF_SAMPLES; sample += MEASURERS)
        owners[sample] = vw_sample_owner(&diagram, &leaf, sample);
    __syncthreads();
    for (int32_t voxel = threadIdx.x; voxel < VW_LEAF_VOXELS; voxel += MEASURERS) {
        uint32_t cut = vw_cut_edges(&diagram, &table, &leaf, owners, voxel);
        for (int32_t axis = 0; axis < 3; axis++)
            if (cut >> axis & 1)
                edges[atomicAdd(&count, 1)] = (uint16_t)(axis * VW_LEAF_VOXELS + voxel);
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; i < count; i += MEASURERS) {
        vw_walk_state walk = vw_start_walk(&diagram, &leaf, owners, edges[i]);
        while (vw_is_walking(&walk)) {
            vw_crossing crossing = vw_cross_face(&diagram, &table, &leaf, &walk);
            vw_add_to_face(&table, crossing.from, crossing.to, crossing.area, crossing.position);
        }
    }
}

static vw_status measure(vw_queue *queue, const vw_diagram *diagram, const vw_face_table *table) {
    vw_tiling leaves = vw_leaves(diagram);
    measure_leaf<<<vw_tile_count(&leaves), MEASURERS, 0, vw_cuda_enter(queue)->stream>>>(*diagram,
                                                                                         *table);
    return vw_cuda_status(cudaGetLastError());
}

template <bool OUTLINE>
static __global__ void __launch_bounds__(PIXELS_X *PIXELS_Y)
    draw(const __grid_constant__ vw_diagram diagram, const __grid_constant__ vw_portrait portrait) {
    int32_t x = blockIdx.x * PIXELS_X + threadIdx.x, y = blockIdx.y * PIXELS_Y + threadIdx.y;
    if (x >= portrait.width || y >= portrait.height)
        return;
    if (OUTLINE)
        vw_outline_pixel(&portrait, x, y);
    else
        vw_draw_pixel(&diagram, &portrait, x, y);
}

static vw_status portray(vw_queue *queue, const vw_diagram *diagram, const vw_portrait *portrait) {
    dim3 grid(VW_CEIL_DIV(portrait->width, PIXELS_X), VW_CEIL_DIV(portrait->height, PIXELS_Y));
    cudaStream_t stream = vw_cuda_enter(queue)->stream;
    draw<false><<<grid, dim3(PIXELS_X, PIXELS_Y), 0, stream>>>(*diagram, *portrait);
    draw<true><<<grid, dim3(PIXELS_X, PIXELS_Y), 0, stream>>>(*diagram, *portrait);
    return vw_cuda_status(cudaGetLastError());
}

const vw_voronoi_backend *vw_cuda_voronoi(void) {
    static const vw_voronoi_backend backend = {cull, label, measure, portray};
    return &backend;
}
