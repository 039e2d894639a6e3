#include "server/panorama/transfer.h"

#include "protocol/portable.h"

#include <libavutil/frame.h>
#include <libavutil/hwcontext.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

enum { HD_ROWS = 720, PLANES = 4 };

static void free_memory(vw_transfer_buffers *buffers) {
    vw_queue_free(buffers->queue, buffers->memory);
    vw_pinned_free(vw_queue_device(buffers->queue), buffers->pinned);
    buffers->memory = buffers->pinned = NULL;
    buffers->size = 0;
}

void vw_transfer_buffers_free(vw_transfer_buffers *buffers) {
    free_memory(buffers);
    sws_free_context(&buffers->scaler);
    av_frame_free(&buffers->converted);
}

static bool is_plain(const AVPixFmtDescriptor *layout) {
    const uint64_t awkward = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                             AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_BAYER;
    int bits = layout->comp[0].depth + layout->comp[0].shift;
    return !(layout->flags & awkward) && layout->comp[0].depth >= 8 && bits <= 16 &&
           layout->log2_chroma_w <= 1 && layout->log2_chroma_h <= 1;
}

static vw_status convert(vw_transfer_buffers *buffers, const AVFrame *decoded) {
    av_frame_free(&buffers->converted);
    buffers->scaler = buffers->scaler ? buffers->scaler : sws_alloc_context();
    AVFrame *rgb = buffers->converted = av_frame_alloc();
    if (!buffers->scaler || !rgb)
        return vw_no_memory();
    rgb->format = AV_PIX_FMT_RGB24;
    rgb->width = decoded->width;
    rgb->height = decoded->height;
    return vw_av_status(sws_scale_frame(buffers->scaler, rgb, decoded), "convert its colours");
}

static vw_colour_matrix matrix_of(const AVFrame *decoded, const AVPixFmtDescriptor *layout) {
    if (layout->flags & AV_PIX_FMT_FLAG_RGB)
        return VW_RGB_PARTS;
    if (layout->nb_components < 3)
        return VW_GREY;
    switch (decoded->colorspace) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
        return VW_BT709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
        return VW_BT2020;
    case AVCOL_SPC_UNSPECIFIED: // as players guess
        return decoded->height >= HD_ROWS ? VW_BT709 : VW_BT601;
    default:
        return VW_BT601;
    }
}

static vw_status upload(vw_transfer_buffers *buffers, const AVFrame *decoded,
                        const AVPixFmtDescriptor *layout, const uint8_t *planes[PLANES]) {
    size_t starts[PLANES + 1] = {0};
    for (int i = 0; i < PLANES; i++) {
        int rows = AV_CEIL_RSHIFT(decoded->height, i == 1 || i == 2 ? layout->log2_chroma_h : 0);
        starts[i + 1] = starts[i] + (planes[i] ? (size_t)decoded->linesize[i] * rows : 0);
    }
    if (starts[PLANES] > buffers->size) {
        free_memory(buffers);
        VW_TRY(vw_pinned_alloc(vw_queue_device(buffers->queue), starts[PLANES],
                               (void **)&buffers->pinned));
        VW_TRY(vw_queue_alloc(buffers->queue, starts[PLANES], (void **)&buffers->memory));
        buffers->size = starts[PLANES];
    }
    for (int i = 0; i < PLANES && planes[i]; i++) {
        size_t size = starts[i + 1] - starts[i];
        memcpy(buffers->pinned + starts[i], planes[i], size);
        planes[i] = buffers->memory + starts[i];
        VW_TRY(vw_queue_upload(buffers->queue, buffers->memory + starts[i],
                               buffers->pinned + starts[i], size));
    }
    return vw_ok();
}

static void keep_left_eye(const vw_media_facts *facts, vw_frame *frame) {
    int columns = facts->stereo == VW_SIDE_BY_SIDE ? frame->width /= 2 : 0;
    int rows = facts->stereo == VW_TOP_BOTTOM ? frame->height /= 2 : 0;
    for (int i = 0; i < 3 && facts->left_is_second && frame->parts[i].first; i++) {
        vw_frame_part *part = &frame->parts[i];
        part->first += (size_t)(columns >> (i ? frame->chroma_shift[0] : 0)) * part->sample_bytes +
                       (size_t)(rows >> (i ? frame->chroma_shift[1] : 0)) * part->row_bytes;
    }
}

vw_status vw_transfer_frame(vw_transfer_buffers *buffers, const AVFrame *decoded,
                            const vw_media_facts *facts, vw_frame *frame) {
    const AVBufferRef *pool = decoded->hw_frames_ctx;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(
        pool ? ((const AVHWFramesContext *)pool->data)->sw_format : decoded->format);
    if (!is_plain(layout)) {
        VW_TRY(convert(buffers, decoded));
        decoded = buffers->converted;
        layout = av_pix_fmt_desc_get(decoded->format);
    }
    const uint8_t *planes[PLANES] = {decoded->data[0], decoded->data[1], decoded->data[2],
                                     decoded->data[3]};
    if (!pool && !vw_device_is_cpu(vw_queue_device(buffers->queue)))
        VW_TRY(upload(buffers, decoded, layout, planes));

    *frame = (vw_frame){
        .width = decoded->width,
        .height = decoded->height,
        .chroma_shift = {layout->log2_chroma_w, layout->log2_chroma_h},
        .chroma_is_left = decoded->chroma_location != AVCHROMA_LOC_CENTER,
        .bits = layout->comp[0].depth + layout->comp[0].shift,
        .matrix = matrix_of(decoded, layout),
    };
    frame->full_range = decoded->color_range == AVCOL_RANGE_JPEG || frame->matrix == VW_RGB_PARTS;
    for (int i = 0; i < (frame->matrix == VW_GREY ? 1 : 3); i++) {
        const AVComponentDescriptor *part = &layout->comp[i];
        frame->parts[i] = (vw_frame_part){planes[part->plane] + part->offset,
                                          decoded->linesize[part->plane], part->step};
    }
    keep_left_eye(facts, frame);
    return vw_ok();
}
