#include "server/panorama/sound.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswresample/swresample.h>

enum { RATE = 48000, BITS_PER_S = 96000 };

// A larger step between packets is a seek or a gap, not rounding.
static const double JUMP_S = 0.05;

struct vw_sound {
    const vw_media *media;
    vw_sound_sink sink;
    void *context;
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler; // also holds what does not yet fill a packet
    AVFrame *decoded, *even;
    AVPacket *packet;
    double next_s; // of the first sample that the resampler holds
};

static vw_status start(vw_sound *sound) {
    VW_TRY(vw_open_decoder(sound->media->sound, NULL, NULL, &sound->decoder));
    const AVCodec *opus = avcodec_find_encoder_by_name("libopus");
    AVCodecContext *encoder = sound->encoder = avcodec_alloc_context3(opus);
    AVFrame *even = sound->even = av_frame_alloc();
    sound->resampler = swr_alloc();
    sound->decoded = av_frame_alloc();
    sound->packet = av_packet_alloc();
    if (!encoder || !even || !sound->resampler || !sound->decoded || !sound->packet)
        return vw_no_memory();
    even->sample_rate = encoder->sample_rate = RATE;
    even->format = encoder->sample_fmt = AV_SAMPLE_FMT_FLT;
    even->ch_layout = encoder->ch_layout = (AVChannelLayout)AV_CHANNEL_LAYOUT_STEREO;
    encoder->bit_rate = BITS_PER_S;
    VW_TRY(vw_av_status(avcodec_open2(encoder, opus, NULL), "encode Opus"));
    even->nb_samples = encoder->frame_size;
    even->pts = 0;
    return vw_av_status(av_frame_get_buffer(even, 0), "encode Opus");
}

vw_status vw_sound_open(const vw_media *media, vw_sound_sink sink, void *context,
                        vw_sound **opened) {
    vw_sound *sound = malloc(sizeof *sound);
    if (!sound)
        return vw_no_memory();
    *sound = (vw_sound){.media = media, .sink = sink, .context = context, .next_s = -INFINITY};
    vw_status status = start(sound);
    if (VW_FAILED(status))
        vw_sound_close(sound);
    else
        *opened = sound;
    return status;
}

void vw_sound_close(vw_sound *sound) {
    if (!sound)
        return;
    avcodec_free_context(&sound->decoder);
    avcodec_free_context(&sound->encoder);
    swr_free(&sound->resampler);
    av_frame_free(&sound->decoded);
    av_frame_free(&sound->even);
    av_packet_free(&sound->packet);
    free(sound);
}

static void encode_whole_packets(vw_sound *sound) {
    AVFrame *even = sound->even;
    int samples = sound->encoder->frame_size;
    // An input of no samples, rather than none, or the resampler would drain its filter.
    const uint8_t *const *nothing = (const uint8_t *const *)sound->decoded->extended_data;
    enum { FILTER_SAMPLES = 256 };
    while (swr_get_delay(sound->resampler, RATE) >= samples + FILTER_SAMPLES &&
           av_frame_make_writable(even) >= 0 &&
           swr_convert(sound->resampler, even->data, samples, nothing, 0) == samples) {
        double start_s = sound->next_s - (double)sound->encoder->initial_padding / RATE;
        if (avcodec_send_frame(sound->encoder, even) >= 0 &&
            avcodec_receive_packet(sound->encoder, sound->packet) >= 0)
            sound->sink(sound->context, start_s, sound->packet->data, sound->packet->size);
        even->pts += samples;
        sound->next_s += (double)samples / RATE;
    }
}

static void take_frame(vw_sound *sound, double offset_s) {
    AVFrame *frame = sound->decoded;
    SwrContext *resampler = sound->resampler;
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_AMBISONIC) // its first channel hears all around
        frame->ch_layout = (AVChannelLayout)AV_CHANNEL_LAYOUT_MONO;
    double held_s =
        swr_is_initialized(resampler) ? (double)swr_get_delay(resampler, RATE) / RATE : 0;
    double time_s = frame->pts == AV_NOPTS_VALUE
                        ? sound->next_s + held_s
                        : vw_media_time(sound->media, sound->media->sound, frame->pts) + offset_s;
    if (!swr_is_initialized(resampler) || fabs(time_s - sound->next_s - held_s) > JUMP_S) {
        sound->next_s = time_s;
        if (!isfinite(time_s) || swr_config_frame(resampler, sound->even, frame) < 0 ||
            swr_init(resampler) < 0)
            return;
    }
    if (swr_convert_frame(resampler, NULL, frame) >= 0)
        encode_whole_packets(sound);
    else
        swr_close(resampler); // the stream has changed its form
}

void vw_sound_feed(vw_sound *sound, const AVPacket *packet, double offset_s) {
    (void)avcodec_send_packet(sound->decoder, packet);
    while (avcodec_receive_frame(sound->decoder, sound->decoded) >= 0)
        take_frame(sound, offset_s);
}
