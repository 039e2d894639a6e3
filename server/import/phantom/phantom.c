// Scans the body: for each slice and tissue, the distance to the nearest solid becomes a density.
#include "server/import/phantom/phantom.h"

#include "server/import/phantom/body.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const uint32_t vw_phantom_dims[3] = {384, 288, 400};

#define AIR_HU (-1000.0F)
#define FAR_MM 1000.0F

static const struct look {
    float blend_mm;           // solids this near each other flow together
    float rim_mm, rim_hu, hu; // the outer layer, and what lies within
} looks[VW_TISSUE_COUNT] = {
    [VW_TORSO] = {14, 9, -95, 48},      [VW_MUSCLE] = {0, 0, 0, 52},
    [VW_CAVITY] = {0, 0, 0, -90},       [VW_LUNG] = {0, 0, 0, -860},
    [VW_LUNG_VESSEL] = {0, 0, 0, 150},  [VW_DIAPHRAGM] = {8, 0, 0, -90},
    [VW_LIVER] = {14, 0, 0, 98},        [VW_BOWEL] = {0, 3.5F, 85, 12},
    [VW_KIDNEY] = {0, 7, 205, 130},     [VW_HEART] = {10, 0, 0, 105},
    [VW_VEIN] = {0, 0, 0, 165},         [VW_ARTERY] = {0, 0, 0, 265},
    [VW_AIRWAY] = {0, 1.2F, 20, -1000}, [VW_CARTILAGE] = {0, 0, 0, 105},
    [VW_BONE] = {0, 2.2F, 1050, 330},   [VW_CANAL] = {0, 0, 0, 25},
};

typedef struct phantom {
    vw_original source;
    vw_body body;
} phantom;

typedef struct canvas {
    int size[2];
    float origin[3], step[2];
    float blur_mm;        // half the width of an edge
    float *hu, *distance; // distance is FAR_MM outside `dirty`
    float *lung;          // how much of each pixel lies well inside a lung
    int dirty[2][2];      // for x and y, the first pixel and the end
} canvas;

// Finds the pixels that a solid comes within `reach_mm` of. False if there are none.
static bool footprint(const canvas *slice, const vw_solid *solid, float reach_mm, int box[2][2]) {
    float radius = fmaxf(solid->radii[0], solid->radii[1]) + reach_mm;
    for (int axis = 2; axis >= 0; axis--) {
        float margin = radius * solid->stretch[axis];
        float low =
            fminf(solid->ends[0][axis], solid->ends[1][axis]) - margin - slice->origin[axis];
        float high =
            fmaxf(solid->ends[0][axis], solid->ends[1][axis]) + margin - slice->origin[axis];
        if (axis == 2 && (low > 0 || high < 0))
            return false;
        if (axis < 2) {
            box[axis][0] = (int)VW_CLAMP(low / slice->step[axis], 0, slice->size[axis]);
            box[axis][1] = (int)VW_CLAMP(high / slice->step[axis] + 1, 0, slice->size[axis]);
        }
    }
    return true;
}

static void add_solid(canvas *slice, const vw_solid *solid, float blend_mm) {
    int box[2][2];
    const float *stretch = solid->stretch;
    float thinnest = fminf(stretch[0], fminf(stretch[1], stretch[2]));
    if (!footprint(slice, solid, (2 * blend_mm + slice->blur_mm) / thinnest, box))
        return;
    float line[3];
    float start[3];
    for (int i = 0; i < 3; i++) {
        line[i] = (solid->ends[1][i] - solid->ends[0][i]) / stretch[i];
        start[i] = (slice->origin[i] - solid->ends[0][i]) / stretch[i];
    }
    float inverse = 1 / (line[0] * line[0] + line[1] * line[1] + line[2] * line[2] + 1e-6F);
    float across = slice->step[0] / stretch[0];
    float radius = solid->radii[0];
    float taper = solid->radii[1] - radius;
    float softness = 0.25F / (blend_mm + 1e-6F);
    for (int y = box[1][0]; y < box[1][1]; y++) {
        float *row = slice->distance + (size_t)y * slice->size[0];
        float down = start[1] + (float)y * slice->step[1] / stretch[1];
        for (int x = box[0][0]; x < box[0][1]; x++) {
            float p[] = {start[0] + (float)x * across, down, start[2]};
            float t = (p[0] * line[0] + p[1] * line[1] + p[2] * line[2]) * inverse;
            t = VW_CLAMP(t, 0, 1);
            float d[] = {p[0] - t * line[0], p[1] - t * line[1], p[2] - t * line[2]};
            float own =
                thinnest * (sqrtf(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]) - radius - t * taper);
            float overlap = VW_MAX(blend_mm - fabsf(own - row[x]), 0);
            row[x] = VW_MIN(own, row[x]) - overlap * overlap * softness;
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        slice->dirty[axis][0] = VW_MIN(slice->dirty[axis][0], box[axis][0]);
        slice->dirty[axis][1] = VW_MAX(slice->dirty[axis][1], box[axis][1]);
    }
}

// How much of a voxel lies inside a surface at this distance.
static inline float coverage(float distance_mm, float sharpness) {
    float t = VW_CLAMP(0.5F - distance_mm * sharpness, 0, 1);
    return t * t * (3 - 2 * t);
}

static void paint(canvas *slice, vw_tissue tissue) {
    struct look look = looks[tissue];
    float sharpness = 0.5F / slice->blur_mm;
    float rim_hu = look.rim_mm > 0 ? look.rim_hu : look.hu;
    for (int y = slice->dirty[1][0]; y < slice->dirty[1][1]; y++) {
        float *hu = slice->hu + (size_t)y * slice->size[0];
        float *distance = slice->distance + (size_t)y * slice->size[0];
        float *lung = slice->lung + (size_t)y * slice->size[0];
        for (int x = slice->dirty[0][0]; x < slice->dirty[0][1]; x++) {
            float own =
                rim_hu + (look.hu - rim_hu) * coverage(distance[x] + look.rim_mm, sharpness);
            float share = coverage(distance[x], sharpness);
            hu[x] += (own - hu[x]) * share * (tissue == VW_LUNG_VESSEL ? lung[x] : 1);
            lung[x] = tissue == VW_LUNG ? coverage(distance[x] + 3, sharpness) : lung[x];
            distance[x] = FAR_MM;
        }
    }
}

// A few HU, as a scanner's photons would give.
static inline float noise(uint32_t index) {
    index = (index ^ index >> 16) * 0x7feb352dU;
    index = (index ^ index >> 15) * 0x846ca68bU;
    return (float)((int)(index >> 24) + (int)(index >> 16 & 255) - 255) / 32;
}

static void scan(const vw_body *body, canvas *slice, size_t index, int16_t *voxels) {
    size_t pixels = (size_t)slice->size[0] * slice->size[1];
    for (size_t i = 0; i < pixels; i++) {
        slice->hu[i] = AIR_HU;
        slice->distance[i] = FAR_MM;
    }
    for (vw_tissue tissue = 0; tissue < VW_TISSUE_COUNT; tissue++) {
        memcpy(slice->dirty, (int[2][2]){{slice->size[0], 0}, {slice->size[1], 0}},
               sizeof slice->dirty);
        for (const vw_solid *solid = body->solids; solid < body->solids + body->count; solid++)
            if (solid->tissue == tissue)
                add_solid(slice, solid, looks[tissue].blend_mm);
        paint(slice, tissue);
    }
    for (size_t i = 0; i < pixels; i++)
        voxels[i] = (int16_t)(slice->hu[i] +
                              (slice->hu[i] > AIR_HU ? noise((uint32_t)(index * pixels + i)) : 0));
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            __attribute__((unused)) vw_slice_marks *marks) {
    const uint32_t *dims = source->shape.dims;
    const double *spacing = source->description.spacing_mm;
    double position[3];
    vw_slice_position(&source->description, (uint32_t)index, position);
    canvas slice = {{(int)dims[0], (int)dims[1]},
                    {(float)position[0], (float)position[1], (float)position[2]},
                    {(float)spacing[0], (float)spacing[1]},
                    1.4F * (float)fmax(spacing[0], fmax(spacing[1], spacing[2])),
                    .hu = calloc((size_t)dims[0] * dims[1], 3 * sizeof(float))};
    if (!slice.hu)
        return vw_no_memory();
    slice.distance = slice.hu + (size_t)dims[0] * dims[1];
    slice.lung = slice.distance + (size_t)dims[0] * dims[1];
    scan(&((phantom *)source)->body, &slice, index, voxels);
    free(slice.hu);
    return vw_ok();
}

vw_status vw_phantom_open(const uint32_t dims[3], vw_original **source) {
    static const vw_original_methods methods = {.read_slice = read_slice};
    vw_shape shape = {{dims[0], dims[1], dims[2]}, 1, 1, VW_I16, false};
    if (vw_shape_problem(&shape))
        return vw_fail(VW_LIMIT, "%s", vw_shape_problem(&shape));
    phantom *self = vw_original_new(sizeof *self, &methods, "phantom", "Generated torso");
    if (!self)
        return vw_no_memory();
    *source = &self->source;
    self->source.shape = shape;
    self->source.description = (vw_description){.oriented = true,
                                                .rescale = {1, 0},
                                                .modality = "CT",
                                                .units = "HU",
                                                .window_center = 50,
                                                .window_width = 500};
    for (int axis = 0; axis < 3; axis++) {
        double step = (double)vw_phantom_dims[axis] / dims[axis];
        self->source.description.spacing_mm[axis] = step;
        self->source.description.affine[axis][axis] = step;
        self->source.description.affine[axis][3] = (step - vw_phantom_dims[axis]) / 2;
    }
    vw_build_body(&self->body);
    return vw_ok();
}
