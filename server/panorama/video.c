#include "server/panorama/video.h"

#include "gpu/cpu/parallel.h"
#include "gpu/stream.h"
#include "protocol/portable.h"
#include "server/panorama/transfer.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

// FFmpeg's header wants only these two of CUDA's names, and a build without CUDA has neither.
#define CUDA_VERSION 0
typedef void *CUcontext, *CUstream;
#include <libavutil/hwcontext_cuda.h>

enum { MOST_THREADS = 8, MOST_BAD_PACKETS = 1000 };

// Times come rounded from clients and containers.
static const double TOLERANCE_S = 1e-4;

typedef struct timed_frame {
    AVFrame *frame;
    double time_s;
} timed_frame;

struct vw_video {
    vw_media media;
    vw_transfer_buffers buffers;
    AVBufferRef *engine; // NULL in software
    bool engine_refused;
    AVCodecContext *decoder;
    AVPacket *packet;
    timed_frame current, ahead; // seeking reads one frame too far
    void (*hear)(void *context, const AVPacket *packet);
    void *listener;
};

// FFmpeg probes the device for the stream's profile and size, and then asks again without CUDA.
static enum AVPixelFormat choose_format(AVCodecContext *decoder, const enum AVPixelFormat *offers) {
    for (; *offers != AV_PIX_FMT_NONE; offers++)
        if (*offers == AV_PIX_FMT_CUDA)
            return *offers;
    ((vw_video *)decoder->opaque)->engine_refused = true;
    return AV_PIX_FMT_NONE;
}

static void prepare_decoder(AVCodecContext *decoder, void *context) {
    vw_video *video = context;
    if (!video->engine) {
        decoder->thread_count =
            video->media.facts.still ? 1 : VW_MIN(vw_thread_count(), MOST_THREADS);
        return;
    }
    decoder->opaque = video;
    decoder->get_format = choose_format;
    decoder->hw_device_ctx = av_buffer_ref(video->engine);
    decoder->thread_count = 1;
}

static vw_status open_decoder(vw_video *video) {
    avcodec_free_context(&video->decoder);
    return vw_open_decoder(video->media.picture, prepare_decoder, video, &video->decoder);
}

// Leaves the engine NULL where the driver has none.
static vw_status open_engine(vw_video *video, vw_queue *queue) {
    enum AVCodecID codec = video->media.picture->codecpar->codec_id;
    if (!vw_queue_stream(queue) ||
        (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC && codec != AV_CODEC_ID_VP9))
        return vw_ok();
    VW_TRY(vw_queue_wait(queue)); // makes its device's context this thread's
    AVDictionary *options = NULL;
    av_dict_set(&options, "current_ctx", "1", 0);
    if (av_hwdevice_ctx_create(&video->engine, AV_HWDEVICE_TYPE_CUDA, NULL, options, 0) >= 0) {
        AVCUDADeviceContext *cuda = ((AVHWDeviceContext *)video->engine->data)->hwctx;
        cuda->stream = vw_queue_stream(queue); // so that loading follows decoding
    }
    av_dict_free(&options);
    return vw_ok();
}

static vw_status start(vw_video *video, const vw_media_input *input, vw_queue *queue) {
    video->buffers.queue = queue;
    video->packet = av_packet_alloc();
    video->current.frame = av_frame_alloc();
    video->ahead.frame = av_frame_alloc();
    if (!video->packet || !video->current.frame || !video->ahead.frame)
        return vw_no_memory();
    VW_TRY(vw_media_open(input, &video->media));
    video->current.time_s = -1 / video->media.facts.frame_rate;
    VW_TRY(open_engine(video, queue));
    return open_decoder(video);
}

vw_status vw_video_open(const vw_media_input *input, vw_queue *queue, vw_video **opened) {
    vw_video *video = calloc(1, sizeof *video);
    if (!video)
        return vw_no_memory();
    vw_status status = start(video, input, queue);
    if (VW_FAILED(status))
        vw_video_close(video);
    else
        *opened = video;
    return status;
}

void vw_video_close(vw_video *video) {
    if (!video)
        return;
    av_frame_free(&video->current.frame);
    av_frame_free(&video->ahead.frame);
    av_packet_free(&video->packet);
    avcodec_free_context(&video->decoder);
    av_buffer_unref(&video->engine);
    vw_transfer_buffers_free(&video->buffers);
    vw_media_close(&video->media);
    free(video);
}

const vw_media *vw_video_media(const vw_video *video) {
    return &video->media;
}

bool vw_video_is_accelerated(const vw_video *video) {
    return video->current.frame->format == AV_PIX_FMT_CUDA;
}

void vw_video_overhear(vw_video *video, void (*hear)(void *context, const AVPacket *packet),
                       void *context) {
    video->hear = hear;
    video->listener = context;
}

static vw_status feed_decoder(vw_video *video, int *result) {
    vw_status status = vw_media_read(&video->media, video->packet);
    if (status.code == VW_NOT_FOUND) {
        *result = avcodec_send_packet(video->decoder, NULL);
        return vw_ok();
    }
    VW_TRY(status);
    *result = 0;
    int index = video->packet->stream_index;
    if (video->hear && video->media.sound && index == video->media.sound->index)
        video->hear(video->listener, video->packet);
    if (index != video->media.picture->index)
        return vw_ok();
    *result = avcodec_send_packet(video->decoder, video->packet);
    if (video->engine && video->engine_refused) {
        av_buffer_unref(&video->engine);
        VW_TRY(open_decoder(video));
        *result = avcodec_send_packet(video->decoder, video->packet);
    }
    return vw_ok();
}

// Damaged packets are passed over, as players do.
static vw_status decode_ahead(vw_video *video) {
    AVFrame *frame = video->ahead.frame;
    for (int bad_packets = 0; !frame->buf[0];) {
        int result = avcodec_receive_frame(video->decoder, frame);
        if (result == AVERROR_EOF)
            return vw_fail(VW_NOT_FOUND, "the video has ended");
        if (result >= 0)
            video->ahead.time_s = frame->best_effort_timestamp == AV_NOPTS_VALUE
                                      ? video->current.time_s + 1 / video->media.facts.frame_rate
                                      : vw_media_time(&video->media, video->media.picture,
                                                      frame->best_effort_timestamp);
        if (result == AVERROR(EAGAIN))
            VW_TRY(feed_decoder(video, &result));
        if (result < 0 && ++bad_packets == MOST_BAD_PACKETS)
            return vw_av_status(result, "decode the video");
    }
    return vw_ok();
}

static void step(vw_video *video) {
    av_frame_unref(video->current.frame);
    av_frame_move_ref(video->current.frame, video->ahead.frame);
    video->current.time_s = video->ahead.time_s;
}

vw_status vw_video_next(vw_video *video, double *time_s) {
    VW_TRY(decode_ahead(video));
    step(video);
    *time_s = video->current.time_s;
    return vw_ok();
}

// Some containers land past the key frame, so it tries ever earlier.
static vw_status rewind_to(vw_video *video, double wanted_s) {
    for (int64_t margin_s = 0;; margin_s = 2 * margin_s + 1) {
        double target_s = wanted_s - (double)margin_s;
        VW_TRY(vw_media_seek(&video->media, target_s));
        avcodec_flush_buffers(video->decoder);
        av_frame_unref(video->ahead.frame);
        vw_status status = decode_ahead(video);
        bool too_far = VW_FAILED(status) ? status.code == VW_NOT_FOUND
                                         : video->ahead.time_s > wanted_s + TOLERANCE_S;
        if (!too_far || target_s < 0)
            return status;
    }
}

vw_status vw_video_seek(vw_video *video, double wanted_s, double *time_s) {
    bool untouched = !video->current.frame->buf[0];
    vw_status status =
        untouched && wanted_s == 0 ? decode_ahead(video) : rewind_to(video, wanted_s);
    if (status.code == VW_NOT_FOUND)
        return vw_fail(VW_DAMAGED, "it is damaged: no frame can be decoded");
    VW_TRY(status);
    do {
        step(video);
        status = decode_ahead(video);
    } while (!VW_FAILED(status) && video->ahead.time_s <= wanted_s + TOLERANCE_S);
    *time_s = video->current.time_s;
    return status.code == VW_NOT_FOUND ? vw_ok() : status;
}

vw_status vw_video_load(vw_video *video, vw_moment *moment) {
    vw_frame frame;
    VW_TRY(vw_transfer_frame(&video->buffers, video->current.frame, &video->media.facts, &frame));
    moment->time_s = video->current.time_s;
    memcpy(moment->pose_deg, video->media.facts.pose_deg, sizeof moment->pose_deg);
    return vw_moment_load(video->buffers.queue, moment, &frame);
}
