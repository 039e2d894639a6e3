#include "server/molecule/voxels.h"

#include "server/disk/disk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Larger pieces are no faster, since compressing them takes far longer than labelling.
static const uint64_t USUAL_PIECE_VOXELS = 1U << 24;

typedef struct volume {
    vw_original source;
    vw_voxel_request request;
    int32_t depth, first_z; // of the piece; first_z is negative while there is none
    uint32_t *piece;        // labels, or distances' bits
} volume;

static size_t slice_voxels(const volume *self) {
    return (size_t)self->source.shape.dims[0] * self->source.shape.dims[1];
}

static vw_status fetch(const volume *self, const vw_diagram *diagram) {
    vw_queue *queue = self->request.queue;
    bool distances = self->request.kind == VW_DISTANCE_VOXELS;
    size_t count = slice_voxels(self) * (size_t)diagram->dims[2];
    uint32_t *labels = NULL;
    VW_TRY(vw_queue_alloc(queue, count * sizeof *labels * (distances ? 2 : 1), (void **)&labels));
    uint32_t *wanted = distances ? labels + count : labels;
    vw_status status = vw_queue_label(queue, diagram, labels, distances ? (float *)wanted : NULL);
    if (!VW_FAILED(status))
        status = vw_queue_download(queue, self->piece, wanted, count * sizeof *labels);
    vw_queue_free(queue, labels);
    return VW_FAILED(status) ? status : vw_queue_wait(queue);
}

static vw_status compute_piece(volume *self, int32_t first_z) {
    if (!self->piece)
        self->piece = malloc(slice_voxels(self) * (size_t)self->depth * sizeof *self->piece);
    if (!self->piece)
        return vw_no_memory();
    vw_diagram diagram;
    VW_TRY(vw_diagram_open(self->request.queue, &self->request.lattice->packing, VW_FOR_LABELS,
                           first_z, self->depth, &diagram));
    vw_status status = fetch(self, &diagram);
    vw_diagram_close(self->request.queue, &diagram);
    self->first_z = VW_FAILED(status) ? -1 : first_z;
    return status;
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            __attribute__((unused)) vw_slice_marks *marks) {
    volume *self = (volume *)source;
    int32_t first_z = (int32_t)index / self->depth * self->depth;
    if (first_z != self->first_z)
        VW_TRY(compute_piece(self, first_z));
    size_t count = slice_voxels(self);
    const uint32_t *from = self->piece + (index - (size_t)first_z) * count;
    if (source->shape.type == VW_F32)
        memcpy(voxels, from, count * sizeof *from);
    for (size_t i = 0; source->shape.type == VW_U8 && i < count; i++)
        ((uint8_t *)voxels)[i] = from[i] >= VW_BOUNDARY;
    for (size_t i = 0; source->shape.type == VW_U16 && i < count; i++)
        ((uint16_t *)voxels)[i] = (uint16_t)from[i];
    for (size_t i = 0; source->shape.type == VW_U32 && i < count; i++)
        ((uint32_t *)voxels)[i] = from[i] & ~VW_BOUNDARY;
    return vw_ok();
}

static void release(vw_original *source) {
    volume *self = (volume *)source;
    free(self->piece);
    self->piece = NULL;
    self->first_z = -1;
}

// An ångström takes the place of a millimetre.
static void describe(const vw_voxel_request *request, vw_original *source) {
    const vw_packing *packing = &request->lattice->packing;
    const vw_type types[] = {packing->count <= UINT16_MAX ? VW_U16 : VW_U32, VW_F32, VW_U8};
    source->in_order = true;
    source->shape.type = types[request->kind];
    source->shape.labels = request->kind != VW_DISTANCE_VOXELS;
    source->description.oriented = true;
    for (int axis = 0; axis < 3; axis++) {
        double sign = request->for_nifti && axis < 2 ? -1 : 1, voxel = packing->voxel[axis];
        source->shape.dims[axis] = (uint32_t)packing->dims[axis];
        source->description.spacing_mm[axis] = voxel;
        source->description.affine[axis][axis] = sign * voxel;
        source->description.affine[axis][3] = sign * (request->lattice->corner[axis] + voxel / 2);
    }
}

vw_status vw_diagram_volume(const vw_voxel_request *request, vw_original **source) {
    static const vw_original_methods methods = {.read_slice = read_slice, .release = release};
    static const char *const names[] = {"cells", "distances", "boundaries"};
    const vw_packing *packing = &request->lattice->packing;
    int32_t depth = 0;
    VW_TRY(vw_piece_depth(packing, request->budget_bytes, 3 * sizeof(uint32_t), &depth));
    volume *self = vw_original_new(sizeof *self, &methods, "voronoi", request->origin);
    if (!self)
        return vw_no_memory();
    describe(request, &self->source);
    uint64_t layers = VW_MAX(USUAL_PIECE_VOXELS / VW_LEAF / slice_voxels(self), 1);
    self->request = *request;
    self->depth = (int32_t)VW_MIN((uint64_t)depth, layers * VW_LEAF);
    self->first_z = -1;
    char name[NAME_MAX + 32];
    (void)snprintf(name, sizeof name, "%s, Voronoi %s", vw_base_name(request->origin),
                   names[request->kind]);
    json_object_set_new(self->source.identity, "name", vw_json_string(name));
    *source = &self->source;
    return vw_ok();
}
