#include "server/panorama/media.h"

#include "gpu/sphere.h"
#include "protocol/portable.h"
#include "server/net/loop.h"
#include "server/panorama/srt.h"

#include <fcntl.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 256 << 10, SILENCE_S = 10, LIVE_PROBE_US = 1000000 };

// None of these formats is a list of other files.
#define FILE_FORMATS "mov,matroska,mpegts,avi,flv,jpeg_pipe,png_pipe,webp_pipe"
#define LIVE_FORMATS "rtsp,rtp,flv,live_flv,hls,mpegts,mov,matroska,aac"
#define LIVE_PROTOCOLS "rtp,udp,tcp,tls,http,https,crypto,rtmp,rtmps"
#define DECODERS                                                                 \
    "h264,hevc,vp9,vp8,av1,libdav1d,mpeg4,mpeg2video,prores,mjpeg,png,webp,aac," \
    "mp3float,mp2,opus,vorbis,flac,ac3,eac3,pcm_s16le,pcm_s16be,pcm_s24le,pcm_alaw,pcm_mulaw"

vw_status vw_av_status(int result, const char *doing) {
    if (result >= 0)
        return vw_ok();
    if (result == AVERROR(ENOMEM))
        return vw_no_memory();
    if (result == AVERROR_EXIT) // a silent live input was interrupted
        result = AVERROR(ETIMEDOUT);
    return vw_fail(VW_DAMAGED, "cannot %s: %s", doing, av_err2str(result));
}

static int read_file(void *opaque, uint8_t *bytes, int room) {
    vw_media *media = opaque;
    ssize_t count =
        pread(media->file.descriptor, bytes, room, (off_t)(media->file.offset + media->position));
    if (count <= 0)
        return count ? AVERROR(errno) : AVERROR_EOF;
    media->position += count;
    return (int)count;
}

static int64_t seek_file(void *opaque, int64_t offset, int whence) {
    vw_media *media = opaque;
    if (whence & AVSEEK_SIZE)
        return (int64_t)media->file.size;
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    media->position = offset;
    return offset;
}

static int refuse_to_open(__attribute__((unused)) AVFormatContext *format,
                          __attribute__((unused)) AVIOContext **reader,
                          __attribute__((unused)) const char *url,
                          __attribute__((unused)) int flags,
                          __attribute__((unused)) AVDictionary **options) {
    return AVERROR(EPERM);
}

static vw_status open_descriptor(const vw_media_input *input, vw_kept *file) {
    if (input->kept)
        return vw_kept_open(input->path, file);
    struct stat facts;
    file->descriptor = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return vw_fail_errno("cannot open");
    file->size = facts.st_size;
    return S_ISREG(facts.st_mode) ? vw_ok() : vw_fail(VW_INVALID, "it is not a file");
}

// Makes FFmpeg read through these functions, and open nothing itself.
static vw_status attach_reader(vw_media *media, void *source,
                               int (*read_bytes)(void *, uint8_t *, int),
                               int64_t (*seek)(void *, int64_t, int)) {
    uint8_t *buffer = av_malloc(READ_BYTES);
    media->reader =
        buffer ? avio_alloc_context(buffer, READ_BYTES, 0, source, read_bytes, NULL, seek) : NULL;
    if (!media->reader) {
        av_free(buffer);
        return vw_no_memory();
    }
    media->format->pb = media->reader;
    media->format->io_open = refuse_to_open;
    return vw_ok();
}

static vw_status open_file(vw_media *media, AVDictionary **options) {
    VW_TRY(open_descriptor(&media->input, &media->file));
    VW_TRY(attach_reader(media, media, read_file, seek_file));
    av_dict_set(options, "format_whitelist", FILE_FORMATS, 0);
    av_dict_set(options, "protocol_whitelist", "none", 0);
    if (avformat_open_input(&media->format, "", NULL, options) < 0)
        return vw_fail(VW_UNSUPPORTED,
                       "it is damaged, or not an MP4, MOV, Matroska, WebM, MPEG-TS, "
                       "AVI, FLV, JPEG, PNG or WebP file");
    return vw_ok();
}

static int is_interrupted(void *opaque) {
    const vw_media *media = opaque;
    return vw_now_s() - media->heard_s > SILENCE_S ||
           (media->input.should_stop && media->input.should_stop(media->input.context));
}

static vw_status open_live(vw_media *media, AVDictionary **options) {
    media->facts.live = true;
    media->heard_s = vw_now_s();
    media->format->interrupt_callback = (AVIOInterruptCB){is_interrupted, media};
    av_dict_set(options, "format_whitelist", LIVE_FORMATS, 0);
    av_dict_set(options, "protocol_whitelist", LIVE_PROTOCOLS, 0);
    av_dict_set(options, "rtsp_flags", "prefer_tcp", 0); // a key frame overflows UDP's buffers
    av_dict_set(options, "tls_verify", "1", 0);
    av_dict_set(options, "fpsprobesize", "0", 0);
    av_dict_set_int(options, "analyzeduration", LIVE_PROBE_US, 0);
    const AVInputFormat *container = NULL;
    if (strncmp(media->input.url, "srt://", strlen("srt://")) == 0) {
        VW_TRY(vw_srt_open(media->input.url, media->format->interrupt_callback, &media->srt));
        VW_TRY(attach_reader(media, media->srt, vw_srt_read, NULL));
        media->heard_s = vw_now_s();
        container = av_find_input_format("mpegts");
    }
    int result = avformat_open_input(&media->format, media->input.url, container, options);
    if (result == AVERROR_PROTOCOL_NOT_FOUND)
        return vw_fail(VW_UNSUPPORTED, "this FFmpeg was built without the input's protocol");
    return vw_av_status(result, "connect");
}

static const void *side_data(const AVStream *stream, enum AVPacketSideDataType type) {
    const AVPacketSideData *found = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, type);
    return found ? found->data : NULL;
}

static vw_status read_projection(const AVStream *stream, vw_media_facts *facts) {
    const AVSphericalMapping *mapping = side_data(stream, AV_PKT_DATA_SPHERICAL);
    if (mapping && mapping->projection != AV_SPHERICAL_EQUIRECTANGULAR)
        return vw_fail(VW_UNSUPPORTED, "its projection is %s, not a whole equirectangular sphere",
                       av_spherical_projection_name(mapping->projection));
    for (int i = 0; mapping && i < 3; i++) // in 16.16 fixed point
        facts->pose_deg[i] = (int32_t[]){mapping->yaw, mapping->pitch, mapping->roll}[i] / 65536.0;

    const AVStereo3D *eyes = side_data(stream, AV_PKT_DATA_STEREO3D);
    if (eyes && eyes->type == AV_STEREO3D_TOPBOTTOM) {
        facts->stereo = VW_TOP_BOTTOM;
        facts->height /= 2;
    } else if (eyes && eyes->type == AV_STEREO3D_SIDEBYSIDE) {
        facts->stereo = VW_SIDE_BY_SIDE;
        facts->width /= 2;
    }
    facts->left_is_second = eyes && eyes->flags & AV_STEREO3D_FLAG_INVERT;
    return vw_ok();
}

// Recordings of browsers and of streams do not say how long they are.
static vw_status measure_duration(vw_media *media) {
    AVPacket *packet = av_packet_alloc();
    if (!packet)
        return vw_no_memory();
    for (; av_read_frame(media->format, packet) >= 0; av_packet_unref(packet))
        if (packet->stream_index == media->picture->index && packet->pts != AV_NOPTS_VALUE)
            media->facts.duration_s =
                fmax(media->facts.duration_s, vw_media_time(media, media->picture, packet->pts) +
                                                  1 / media->facts.frame_rate);
    av_packet_free(&packet);
    return vw_media_seek(media, 0);
}

static vw_status read_timing(vw_media *media) {
    vw_media_facts *facts = &media->facts;
    const AVStream *stream = media->picture;
    double tick_s = av_q2d(stream->time_base);
    double rate = av_q2d(stream->avg_frame_rate);
    facts->frame_rate = rate >= 0.01 && rate <= 1000 ? rate : 30;
    media->start_s = stream->start_time == AV_NOPTS_VALUE ? 0 : (double)stream->start_time * tick_s;
    if (facts->still || facts->live)
        return vw_ok();
    facts->duration_s = stream->duration > 0 ? (double)stream->duration * tick_s
                                             : (double)media->format->duration / AV_TIME_BASE;
    if (facts->duration_s <= 0) {
        facts->duration_s = json_number_value(json_object_get(media->file.entry, "duration_s"));
        if (facts->duration_s <= 0)
            VW_TRY(measure_duration(media));
    }
    return facts->duration_s >= 1e-3 ? vw_ok() : vw_fail(VW_DAMAGED, "it holds no frames");
}

static vw_status find_streams(vw_media *media) {
    AVFormatContext *format = media->format;
    vw_media_facts *facts = &media->facts;
    VW_TRY(vw_av_status(avformat_find_stream_info(format, NULL), "read its streams"));
    int picture = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (picture < 0 || format->streams[picture]->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return vw_fail(VW_UNSUPPORTED, "it holds no video");
    int sound = av_find_best_stream(format, AVMEDIA_TYPE_AUDIO, -1, picture, NULL, 0);
    media->picture = format->streams[picture];
    media->sound = sound < 0 ? NULL : format->streams[sound];
    for (int i = 0; i < (int)format->nb_streams; i++)
        if (i != picture && !(i == sound && facts->live))
            format->streams[i]->discard = AVDISCARD_ALL;

    facts->codec = avcodec_get_name(media->picture->codecpar->codec_id);
    facts->width = media->picture->codecpar->width;
    facts->height = media->picture->codecpar->height;
    facts->still = strstr(format->iformat->name, "_pipe");
    facts->segmented = strcmp(format->iformat->name, "hls") == 0;
    facts->has_sound = media->sound;
    if (VW_MAX(facts->width, facts->height) > VW_MAX_SPHERE_SIDE)
        return vw_fail(VW_LIMIT, "a panorama has at most %d pixels a side", VW_MAX_SPHERE_SIDE);
    if (!media->input.flat)
        VW_TRY(read_projection(media->picture, facts));
    return read_timing(media);
}

vw_status vw_media_open(const vw_media_input *input, vw_media *media) {
    av_log_set_level(AV_LOG_QUIET); // its messages would show a URL's password
    *media = (vw_media){.format = avformat_alloc_context(), .input = *input, .file.descriptor = -1};
    if (!media->format)
        return vw_no_memory();
    AVDictionary *options = NULL;
    av_dict_set(&options, "codec_whitelist", DECODERS, 0);
    vw_status status = input->url ? open_live(media, &options) : open_file(media, &options);
    av_dict_free(&options);
    if (!VW_FAILED(status))
        status = find_streams(media);
    if (VW_FAILED(status))
        vw_media_close(media);
    return status;
}

void vw_media_close(vw_media *media) {
    avformat_close_input(&media->format);
    if (media->reader)
        av_free(media->reader->buffer);
    avio_context_free(&media->reader);
    vw_srt_close(media->srt);
    if (media->input.path)
        vw_kept_close(&media->file);
    *media = (vw_media){0};
}

vw_status vw_media_read(vw_media *media, AVPacket *packet) {
    media->heard_s = vw_now_s();
    av_packet_unref(packet);
    int result = av_read_frame(media->format, packet);
    // A recording that was cut short plays as far as it goes.
    if (result == AVERROR_EOF || result == AVERROR_INVALIDDATA)
        return vw_fail(VW_NOT_FOUND, "the video has ended");
    return vw_av_status(result, "read the video");
}

vw_status vw_media_seek(vw_media *media, double time_s) {
    int64_t stamp = llround((time_s + media->start_s) / av_q2d(media->picture->time_base));
    int index = media->picture->index;
    if (av_seek_frame(media->format, index, stamp, AVSEEK_FLAG_BACKWARD) >= 0)
        return vw_ok();
    return vw_av_status(av_seek_frame(media->format, index, stamp, 0), "seek in the video");
}

double vw_media_time(const vw_media *media, const AVStream *stream, int64_t stamp) {
    return (double)stamp * av_q2d(stream->time_base) - media->start_s;
}

vw_status vw_open_decoder(const AVStream *stream,
                          void (*prepare)(AVCodecContext *decoder, void *context), void *context,
                          AVCodecContext **decoder) {
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    *decoder = avcodec_alloc_context3(codec);
    if (!*decoder)
        return vw_no_memory();
    int result = avcodec_parameters_to_context(*decoder, stream->codecpar);
    (*decoder)->pkt_timebase = stream->time_base;
    (*decoder)->max_pixels = (int64_t)VW_MAX_SPHERE_SIDE * VW_MAX_SPHERE_SIDE;
    (*decoder)->codec_whitelist = av_strdup(DECODERS);
    if (prepare)
        prepare(*decoder, context);
    if (result >= 0 && avcodec_open2(*decoder, codec, NULL) >= 0)
        return vw_ok();
    avcodec_free_context(decoder);
    return vw_fail(VW_UNSUPPORTED, "its codec, %s, cannot be decoded",
                   avcodec_get_name(stream->codecpar->codec_id));
}
