#include "server/panorama/film.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"
#include "server/panorama/media.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>

enum { TICKS_PER_S = 90000, KEY_FRAME_S = 2, LEAST_BITS_PER_S = 500000 };

static const double BITS_PER_PIXEL = 0.25;

static const struct container {
    const char *suffix, *format;
    enum AVCodecID codec;
} containers[] = {{".mp4", "mp4", AV_CODEC_ID_H264},
                  {".mov", "mov", AV_CODEC_ID_H264},
                  {".mkv", "matroska", AV_CODEC_ID_H264},
                  {".webm", "webm", AV_CODEC_ID_VP9}};

struct vw_film {
    vw_draft draft;
    AVFormatContext *format;
    AVCodecContext *encoder;
    SwsContext *scaler;
    AVFrame *rgb, *yuv;
    AVPacket *packet;
    int64_t next_stamp;
};

static const struct container *container_for(const char *path) {
    for (size_t i = 0; i < VW_COUNT(containers); i++)
        if (vw_has_suffix(path, containers[i].suffix))
            return &containers[i];
    return NULL;
}

bool vw_is_film_name(const char *path) {
    return container_for(path);
}

static vw_status open_encoder(vw_film *film, enum AVCodecID codec, double frame_rate) {
    AVCodecContext *encoder = film->encoder = avcodec_alloc_context3(avcodec_find_encoder(codec));
    AVFrame *yuv = film->yuv;
    if (!encoder)
        return vw_no_memory();
    yuv->width = encoder->width = film->rgb->width;
    yuv->height = encoder->height = film->rgb->height;
    yuv->format = encoder->pix_fmt = AV_PIX_FMT_YUV420P;
    yuv->colorspace = encoder->colorspace = AVCOL_SPC_BT709;
    yuv->color_range = encoder->color_range = AVCOL_RANGE_MPEG;
    encoder->time_base = (AVRational){1, TICKS_PER_S};
    encoder->framerate = av_d2q(frame_rate, TICKS_PER_S);
    yuv->duration = llround(TICKS_PER_S / frame_rate);
    encoder->gop_size = (int)ceil(KEY_FRAME_S * frame_rate);
    encoder->bit_rate =
        llround(fmax(LEAST_BITS_PER_S, BITS_PER_PIXEL * yuv->width * yuv->height * frame_rate));
    encoder->thread_count = 0;
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_FRAME_DURATION;
    AVDictionary *options = NULL;
    av_dict_set(&options, "cpu-used", "5", 0); // VP9's default takes ten times as long
    int result = avcodec_open2(encoder, encoder->codec, &options);
    av_dict_free(&options);
    VW_TRY(vw_av_status(result, "start the video's encoder"));
    return vw_av_status(av_frame_get_buffer(yuv, 0), "start the video's encoder");
}

static vw_status start(vw_film *film, const struct container *container, int width, int height,
                       double frame_rate) {
    film->scaler = sws_alloc_context();
    film->rgb = av_frame_alloc();
    film->yuv = av_frame_alloc();
    film->packet = av_packet_alloc();
    avformat_alloc_output_context2(&film->format, NULL, container->format, NULL);
    AVStream *stream = film->format ? avformat_new_stream(film->format, NULL) : NULL;
    if (!film->scaler || !film->rgb || !film->yuv || !film->packet || !stream)
        return vw_no_memory();
    film->rgb->format = AV_PIX_FMT_RGB24;
    film->rgb->width = width;
    film->rgb->height = height;
    VW_TRY(vw_av_status(av_frame_get_buffer(film->rgb, 0), "write the video"));
    VW_TRY(open_encoder(film, container->codec, frame_rate));
    stream->time_base = film->encoder->time_base;
    stream->avg_frame_rate = film->encoder->framerate;
    char url[PATH_MAX];
    VW_TRY(vw_path(url, "file:%s", film->draft.temporary));
    VW_TRY(vw_av_status(avcodec_parameters_from_context(stream->codecpar, film->encoder),
                        "write the video"));
    VW_TRY(vw_av_status(avio_open(&film->format->pb, url, AVIO_FLAG_WRITE), "write the video"));
    return vw_av_status(avformat_write_header(film->format, NULL), "write the video");
}

vw_status vw_film_open(const char *path, int width, int height, double frame_rate,
                       vw_film **opened) {
    const struct container *container = container_for(path);
    if (!container)
        return vw_fail(VW_INVALID, "a video's name must end in .mp4, .mov, .mkv or .webm");
    if (width % 2 || height % 2 || VW_MIN(width, height) < 16)
        return vw_fail(VW_INVALID, "a video's width and height must be even, and 16 or more");
    av_log_set_level(AV_LOG_QUIET);
    vw_film *film = calloc(1, sizeof *film);
    vw_status status = film ? vw_draft_open(path, &film->draft) : vw_no_memory();
    if (!film || VW_FAILED(status)) {
        free(film);
        return status;
    }
    status = start(film, container, width, height, frame_rate);
    if (VW_FAILED(status))
        return vw_film_close(film, status);
    *opened = film;
    return status;
}

// A NULL frame drains the encoder.
static vw_status encode(vw_film *film, const AVFrame *frame) {
    VW_TRY(vw_av_status(avcodec_send_frame(film->encoder, frame), "encode the video"));
    int result = 0;
    while ((result = avcodec_receive_packet(film->encoder, film->packet)) >= 0) {
        av_packet_rescale_ts(film->packet, film->encoder->time_base,
                             film->format->streams[0]->time_base);
        VW_TRY(vw_av_status(av_interleaved_write_frame(film->format, film->packet),
                            "write the video"));
    }
    return vw_av_status(result == AVERROR(EAGAIN) || result == AVERROR_EOF ? 0 : result,
                        "encode the video");
}

vw_status vw_film_write(vw_film *film, const uint8_t *pixels, double time_s) {
    AVFrame *rgb = film->rgb;
    for (size_t row = 0, size = (size_t)rgb->width * 3; row < (size_t)rgb->height; row++)
        memcpy(rgb->data[0] + row * rgb->linesize[0], pixels + row * size, size);
    VW_TRY(vw_av_status(av_frame_make_writable(film->yuv), "encode the video"));
    VW_TRY(vw_av_status(sws_scale_frame(film->scaler, film->yuv, rgb), "encode the video"));
    film->yuv->pts = VW_MAX(llround(time_s * TICKS_PER_S), film->next_stamp);
    film->next_stamp = film->yuv->pts + 1;
    return encode(film, film->yuv);
}

vw_status vw_film_close(vw_film *film, vw_status status) {
    if (!VW_FAILED(status))
        status = encode(film, NULL);
    if (!VW_FAILED(status))
        status = vw_av_status(av_write_trailer(film->format), "write the video");
    int closed = film->format ? avio_closep(&film->format->pb) : 0;
    status = vw_draft_close(&film->draft,
                            VW_FAILED(status) ? status : vw_av_status(closed, "write the video"));
    avformat_free_context(film->format);
    avcodec_free_context(&film->encoder);
    sws_free_context(&film->scaler);
    av_frame_free(&film->rgb);
    av_frame_free(&film->yuv);
    av_packet_free(&film->packet);
    free(film);
    return status;
}
