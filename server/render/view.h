// A view as docs/views.md defines it: checked, in real values, with every default filled in.
#pragma once

#include "gpu/image.h"
#include "server/render/source.h"

enum { VW_MAX_CURVE_POINTS = 256, VW_MAX_PICTURE_SIDE = 4096 };

typedef enum vw_mode {
    VW_MODE_MIP,
    VW_MODE_MINIP,
    VW_MODE_AVERAGE, // a slab takes one of the modes up to here
    VW_MODE_XRAY,
    VW_MODE_SLICE,
    VW_MODE_VOLUME,
    VW_MODE_SURFACE,
} vw_mode;

typedef enum vw_palette { VW_GRAY, VW_HOT, VW_RAINBOW } vw_palette;

// Each point is a value, then an opacity or a colour. No points: the labels' own.
typedef struct vw_curve {
    int count;
    double points[VW_MAX_CURVE_POINTS][4];
} vw_curve;

typedef struct vw_overlay {
    double opacity;
    double window[2]; // centre and width
    int palette;      // vw_palette
    int time;
    bool force;
} vw_overlay;

typedef struct vw_view {
    int mode, slab; // vw_mode
    int time;
    vw_curve opacity, color;
    double opacity_mm;
    double window[2]; // centre and width
    bool voi_lut;     // the file's table stands in for the window
    int palette;      // vw_palette
    double iso, attenuation, slab_mm;

    vw_camera camera;
    double crop[2][3];
    int planes;
    double clip[VW_MAX_CLIP_PLANES][4];
    vw_overlay overlay;

    int size[2], pixel[2]; // the pixel of a pick is -1 where there is none
    int format;            // vw_image_format
    int quality;
    double background[3], step;
    bool shading, occlusion, jitter, explain;
} vw_view;

extern const char *const vw_mode_names[], *const vw_format_names[];

// `json` comes from a client. `presets` is what vw_presets gave, and `overlay` may be NULL.
vw_status vw_view_read(const json_t *json, const json_t *presets, const vw_source *source,
                       const vw_source *overlay, vw_view *view);

// Lays the keys of a view's "camera" over what `camera` holds. `json` may be NULL.
vw_status vw_read_camera(const json_t *json, vw_camera *camera);

// A new reference: a view that draws the same as far as values and camera go.
json_t *vw_view_explain(const vw_view *view);

// The values from the background to all but the brightest few, without padding.
void vw_usual_range(const vw_source *source, double range[2]);

// The preset that suits a volume best, or NULL for labels.
const char *vw_automatic_preset(const vw_source *source);

// Sets what depends on the volume and the view's mode but is not in a preset.
void vw_automatic_window(const vw_source *source, vw_view *view);
