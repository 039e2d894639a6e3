#include "server/import/dicom/dcmtk.h"

#include <dcmtk/config/osconfig.h>

#include <dcmtk/dcmdata/dccodec.h>
#include <dcmtk/dcmdata/dcfcache.h>
#include <dcmtk/dcmdata/dcistrmb.h>
#include <dcmtk/dcmdata/dcistrmf.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/dcmdata/dctk.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

struct vw_dicom {
    DcmFileFormat format;
    DcmFileCache cache;
    std::vector<DcmPixelItem *> fragments; // the offset table comes first
    std::vector<Uint32> starts;            // each frame's first fragment, then the end
};

namespace {

constexpr Uint32 LARGEST_LOADED_VALUE = 4096;
constexpr size_t LARGEST_CUT_TEXT = 1 << 16;
constexpr const char *UNWRITABLE = "its attributes cannot be written";

void set_up() {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    dcmEnableUnknownVRConversion.set(OFTrue);
    DcmRLEDecoderRegistration::registerCodecs();
    DJDecoderRegistration::registerCodecs(EDC_photometricInterpretation, EUC_never,
                                          EPC_colorByPixel);
    DJLSDecoderRegistration::registerCodecs(EJLSUC_never, EJLSPC_colorByPixel);
}

vw_status check(const OFCondition &condition, const char *what) {
    if (condition.good())
        return vw_ok();
    if (condition == EC_StreamNotifyClient || condition == EC_InvalidStream ||
        condition == EC_EndOfStream)
        return vw_fail(VW_DAMAGED, "the file is cut short or damaged");
    return vw_fail(VW_DAMAGED, "%s (%s)", what, condition.text());
}

// No exception may reach C.
template <typename Work> vw_status guarded(Work work) {
    try {
        return work();
    } catch (...) {
        return vw_fail(VW_DAMAGED, "the file is damaged, or too large for memory");
    }
}

// Attributes are in order, so this stops early. DCMTK's own search takes several times as long.
DcmElement *find(vw_item *item, uint32_t tag) {
    DcmTagKey key(tag >> 16, tag & 0xffff);
    DcmObject *next = nullptr;
    while (item && (next = reinterpret_cast<DcmItem *>(item)->nextInContainer(next)) &&
           next->getTag() < key) {
    }
    return next && next->getTag() == key ? static_cast<DcmElement *>(next) : nullptr;
}

DcmElement *find_pixels(vw_dicom *file) {
    for (uint32_t tag : {0x7fe00010U, 0x7fe00008U, 0x7fe00009U})
        if (DcmElement *element = find(vw_dicom_root(file), tag))
            return element;
    return nullptr;
}

DcmXfer syntax_of(vw_dicom *file) {
    return {file->format.getDataset()->getOriginalXfer()};
}

DcmPixelSequence *find_fragments(vw_dicom *file) {
    DcmElement *element = find_pixels(file);
    if (!element || element->ident() != EVR_PixelData)
        return nullptr;
    auto *pixels = static_cast<DcmPixelData *>(element);
    E_TransferSyntax syntax = EXS_Unknown;
    const DcmRepresentationParameter *parameter = nullptr;
    DcmPixelSequence *sequence = nullptr;
    pixels->getOriginalRepresentationKey(syntax, parameter);
    pixels->getEncapsulatedRepresentation(syntax, parameter, sequence);
    return sequence;
}

bool starts_image(vw_dicom *file, DcmPixelItem *fragment) {
    char start[8] = {};
    fragment->getPartialValue(start, 0, sizeof start, &file->cache, EBO_LittleEndian);
    return memcmp(start, "\xff\xd8\xff", 3) == 0 || memcmp(start, "\xff\x4f\xff\x51", 4) == 0 ||
           memcmp(start + 4, "jP  ", 4) == 0;
}

// The offset table is often empty, so frames are told apart by their first bytes.
vw_status index_frames(vw_dicom *file, uint32_t frame) {
    Sint32 frames = 1;
    if (file->format.getDataset()->findAndGetSint32(DCM_NumberOfFrames, frames).bad() || frames < 1)
        frames = 1;
    DcmPixelSequence *sequence = find_fragments(file);
    if (sequence && file->fragments.empty()) {
        for (DcmObject *item = nullptr; (item = sequence->nextInContainer(item));)
            file->fragments.push_back(static_cast<DcmPixelItem *>(item));
        size_t count = file->fragments.size();
        for (Uint32 i = 1; i < count; i++)
            if (i == 1 || count == size_t(frames) + 1 ||
                (frames > 1 && starts_image(file, file->fragments[i])))
                file->starts.push_back(i);
        file->starts.push_back(Uint32(count));
    }
    if (file->starts.size() != size_t(frames) + 1 || frame >= Uint32(frames))
        return vw_fail(VW_DAMAGED, "its pixel data does not hold %d frames", frames);
    return vw_ok();
}

vw_status hand_over(const std::vector<uint8_t> &from, uint8_t **bytes, size_t *size) {
    *size = from.size();
    *bytes = static_cast<uint8_t *>(malloc(from.size() + 1));
    if (!*bytes)
        return vw_no_memory();
    std::copy(from.begin(), from.end(), *bytes);
    return vw_ok();
}

OFCondition serialise(DcmObject &object, E_TransferSyntax syntax, std::vector<uint8_t> &bytes) {
    uint8_t block[1 << 14];
    DcmOutputBufferStream stream(block, sizeof block);
    OFCondition condition = EC_StreamNotifyClient;
    object.transferInit();
    while (condition == EC_StreamNotifyClient || !stream.isFlushed()) {
        if (condition == EC_StreamNotifyClient)
            condition = object.write(stream, syntax, EET_UndefinedLength, nullptr);
        if (condition != EC_StreamNotifyClient)
            stream.flush();
        void *filled = nullptr;
        offile_off_t length = 0;
        stream.flushBuffer(filled, length);
        bytes.insert(bytes.end(), block, block + length);
    }
    object.transferEnd();
    return condition;
}

OFCondition serialise_without_pixels(vw_dicom *file, E_TransferSyntax syntax,
                                     std::vector<uint8_t> &bytes) {
    DcmDataset *dataset = file->format.getDataset();
    DcmElement *pixels = find_pixels(file);
    if (pixels)
        dataset->remove(pixels);
    OFCondition condition = serialise(*dataset, syntax, bytes);
    if (pixels)
        dataset->insert(pixels);
    return condition;
}

void drop_offset_tables(DcmDataset *dataset) {
    for (Uint16 element = 1; element <= 3; element++)
        dataset->findAndDeleteElement(DcmTagKey(0x7fe0, element));
}

template <typename Load> vw_status create(vw_dicom **file, Load load) {
    static std::once_flag once;
    *file = nullptr;
    return guarded([&] {
        std::call_once(once, set_up);
        if (!dcmDataDict.isDictionaryLoaded())
            return vw_fail(VW_IO, "DCMTK's dicom.dic is missing; set DCMDICTPATH");
        *file = new vw_dicom;
        return check(load((*file)->format), "it cannot be read as DICOM");
    });
}

} // namespace

vw_status vw_dicom_open(const char *path, vw_dicom **file) {
    return create(file, [&](DcmFileFormat &format) {
        return format.loadFile(path, EXS_Unknown, EGL_noChange, LARGEST_LOADED_VALUE);
    });
}

vw_status vw_dicom_parse(const void *bytes, size_t size, vw_dicom **file) {
    return create(file, [&](DcmFileFormat &format) {
        DcmInputBufferStream stream;
        stream.setBuffer(bytes, offile_off_t(size));
        stream.setEos();
        format.transferInit();
        OFCondition condition = format.read(stream);
        format.transferEnd();
        return condition;
    });
}

const char *vw_dicom_dictionaries(void) {
    return DCM_DICT_DEFAULT_PATH;
}

void vw_dicom_close(vw_dicom *file) {
    delete file;
}

vw_item *vw_dicom_root(vw_dicom *file) {
    return file ? reinterpret_cast<vw_item *>(static_cast<DcmItem *>(file->format.getDataset()))
                : nullptr;
}

vw_pixel_facts vw_dicom_inspect(vw_dicom *file) {
    DcmXfer syntax = syntax_of(file);
    const char *kind = nullptr;
    if (file->format.getDataset()->findAndGetString(DCM_SOPClassUID, kind).bad())
        file->format.getMetaInfo()->findAndGetString(DCM_MediaStorageSOPClassUID, kind);
    vw_pixel_facts facts = {};
    facts.is_image = !kind || dcmIsImageStorageSOPClassUID(kind);
    facts.syntax = syntax.getXferID();
    facts.big_endian = syntax.isBigEndian();
    facts.may_be_lossy = syntax.isPixelDataLossyCompressed();
    facts.is_lossy = syntax == EXS_JPEGProcess1 || syntax == EXS_JPEGProcess2_4;
    DcmElement *pixels = find_pixels(file);
    if (pixels && find_fragments(file)) {
        bool jpeg2000 = strstr(syntax.getXferName(), "JPEG 2000");
        bool known = DcmCodecList::canChangeCoding(syntax.getXfer(), EXS_LittleEndianExplicit);
        facts.coding = jpeg2000 ? VW_PIXELS_JPEG2000
                       : known  ? VW_PIXELS_ENCAPSULATED
                                : VW_PIXELS_UNKNOWN;
    } else if (pixels) {
        facts.coding = VW_PIXELS_NATIVE;
        facts.is_float = pixels->getETag() != 0x0010;
        facts.native_bytes = pixels->getLengthField();
        const DcmInputStreamFactory *place = pixels->getInputStream();
        if (place && place->ident() == DFT_DcmInputFileStreamFactory && !facts.big_endian)
            facts.native_offset =
                static_cast<const DcmInputFileStreamFactory *>(place)->getOffset();
    }
    return facts;
}

vw_status vw_dicom_header(vw_dicom *file, uint8_t **bytes, size_t *size) {
    return guarded([&] {
        DcmMetaInfo *meta = file->format.getMetaInfo();
        std::vector<uint8_t> all;
        if (meta->card() > 0) {
            meta->computeGroupLengthAndPadding(EGL_withGL, EPD_noChange, EXS_LittleEndianExplicit);
            VW_TRY(check(serialise(*meta, EXS_LittleEndianExplicit, all), UNWRITABLE));
        }
        VW_TRY(check(serialise_without_pixels(file, syntax_of(file).getXfer(), all), UNWRITABLE));
        return hand_over(all, bytes, size);
    });
}

vw_status vw_dicom_canonical(vw_dicom *file, uint8_t **bytes, size_t *size) {
    return guarded([&] {
        std::vector<uint8_t> all;
        drop_offset_tables(file->format.getDataset());
        file->format.getDataset()->computeGroupLengthAndPadding(EGL_withoutGL, EPD_withoutPadding);
        VW_TRY(check(serialise_without_pixels(file, EXS_LittleEndianImplicit, all), UNWRITABLE));
        return hand_over(all, bytes, size);
    });
}

vw_status vw_dicom_set_pixels(vw_dicom *file, const void *samples, size_t size, bool is_float,
                              bool as_rgb) {
    if (size >= DCM_UndefinedLength - 1)
        return vw_fail(VW_LIMIT, "uncompressed pixel data must be under 4 GiB");
    return guarded([&] {
        DcmDataset *set = file->format.getDataset();
        Uint16 bits = 0;
        set->findAndGetUint16(DCM_BitsAllocated, bits);
        set->findAndDeleteElement(DCM_PixelData);
        drop_offset_tables(set);
        if (as_rgb) {
            set->putAndInsertString(DCM_PhotometricInterpretation, "RGB");
            set->putAndInsertUint16(DCM_PlanarConfiguration, 0);
        }
        return check(
            is_float && bits == 64
                ? set->putAndInsertFloat64Array(DCM_DoubleFloatPixelData,
                                                static_cast<const Float64 *>(samples), size / 8)
            : is_float ? set->putAndInsertFloat32Array(
                             DCM_FloatPixelData, static_cast<const Float32 *>(samples), size / 4)
            : bits > 8 ? set->putAndInsertUint16Array(
                             DCM_PixelData, static_cast<const Uint16 *>(samples), size / 2)
                       : set->putAndInsertUint8Array(DCM_PixelData,
                                                     static_cast<const Uint8 *>(samples), size),
            UNWRITABLE);
    });
}

vw_status vw_dicom_write(vw_dicom *file, bool keep_syntax, uint8_t **bytes, size_t *size) {
    return guarded([&] {
        E_TransferSyntax syntax = syntax_of(file).getXfer();
        if (!keep_syntax || (syntax != EXS_LittleEndianImplicit && syntax != EXS_BigEndianExplicit))
            syntax = EXS_LittleEndianExplicit;
        std::vector<uint8_t> all;
        VW_TRY(check(file->format.chooseRepresentation(syntax, nullptr), UNWRITABLE)); // for icons
        VW_TRY(check(serialise(file->format, syntax, all), UNWRITABLE));
        return hand_over(all, bytes, size);
    });
}

vw_status vw_dicom_native(vw_dicom *file, uint64_t offset, void *bytes, size_t size) {
    DcmElement *pixels = find_pixels(file);
    if (!pixels || offset + size > pixels->getLengthField())
        return vw_fail(VW_DAMAGED, "its pixel data is too short");
    return guarded([&] {
        return check(pixels->getPartialValue(bytes, Uint32(offset), Uint32(size), &file->cache,
                                             EBO_LittleEndian),
                     "its pixel data cannot be read");
    });
}

vw_status vw_dicom_codestream(vw_dicom *file, uint32_t frame, uint8_t **bytes, size_t *size) {
    return guarded([&] {
        VW_TRY(index_frames(file, frame));
        std::vector<uint8_t> all;
        for (Uint32 i = file->starts[frame]; i < file->starts[frame + 1]; i++) {
            Uint32 length = file->fragments[i]->getLengthField();
            all.resize(all.size() + length);
            if (length > 0)
                VW_TRY(check(file->fragments[i]->getPartialValue(&all[all.size() - length], 0,
                                                                 length, &file->cache),
                             "its pixel data cannot be read"));
        }
        return hand_over(all, bytes, size);
    });
}

vw_status vw_dicom_decode(vw_dicom *file, uint32_t frame, void *samples, size_t size,
                          bool *is_ybr) {
    return guarded([&] {
        VW_TRY(index_frames(file, frame));
        DcmDataset *dataset = file->format.getDataset();
        // The decoders lay their output out as this attribute says.
        dataset->putAndInsertUint16(DCM_PlanarConfiguration, 0);
        Uint32 start = file->starts[frame];
        OFString colours;
        OFCondition condition = find_pixels(file)->getUncompressedFrame(
            dataset, frame, start, samples, Uint32(size + size % 2), colours, &file->cache);
        for (Uint32 i = file->starts[frame]; i < file->starts[frame + 1]; i++)
            file->fragments[i]->compact();
        *is_ybr = colours.compare(0, 8, "YBR_FULL") == 0;
        return check(condition, "its pixel data cannot be decoded");
    });
}

const char *vw_item_text(vw_dicom *file, vw_item *item, uint32_t tag, char *text, size_t size) {
    DcmElement *element = find(item, tag);
    OFString value;
    OFString converted;
    // A damaged file may claim gigabytes for a value. Trimming a list of numbers takes square time.
    if (element && element->isLeaf() && element->getLengthField() <= size + LARGEST_CUT_TEXT)
        element->getOFStringArray(value, element->ident() != EVR_DS || element->getVM() < 2);
    auto is_foreign = [](char c) { return c & 0x80 || c == '\033'; };
    if (file && element && std::any_of(value.begin(), value.end(), is_foreign)) {
        DcmSpecificCharacterSet characters;
        const char *delimiters = element->ident() == EVR_PN ? "\\^=" : "\\";
        if (characters.selectCharacterSet(*file->format.getDataset()).good() &&
            characters.convertString(value, converted, delimiters).good())
            value = converted;
    }
    size_t length = std::min(value.length(), size - 1);
    while (length > 0 && length < value.length() && (value[length] & 0xc0) == 0x80)
        length--;
    memcpy(text, value.c_str(), length);
    text[length] = '\0';
    return text;
}

size_t vw_item_numbers(vw_item *item, uint32_t tag, double *values, size_t most) {
    DcmElement *element = find(item, tag);
    OFString text;
    if (!element || !element->isLeaf() || element->getOFStringArray(text, OFFalse).bad())
        return 0;
    // Some writers follow their locale.
    for (size_t comma; (comma = text.find(',')) != OFString_npos;)
        text[comma] = '.';
    size_t count = 0;
    for (const char *next = text.c_str(); next && count < most; count++) {
        char *end = nullptr;
        double value = strtod(next, &end);
        if (end == next || !std::isfinite(value))
            break;
        values[count] = value;
        next = strchr(end, '\\');
        next += next ? 1 : 0;
    }
    return count;
}

const uint16_t *vw_item_words(vw_item *item, uint32_t tag, size_t *count) {
    DcmElement *element = find(item, tag);
    Uint16 *words = nullptr;
    Sint16 *signed_words = nullptr;
    if (element && element->getUint16Array(words).bad() &&
        element->getSint16Array(signed_words).good())
        words = reinterpret_cast<Uint16 *>(signed_words);
    *count = words ? element->getLengthField() / 2 : 0;
    return words;
}

vw_status vw_item_bytes(vw_item *item, uint32_t tag, uint8_t **bytes, size_t *size) {
    DcmElement *element = find(item, tag);
    if (!element || !element->isLeaf() || element->getLengthField() == DCM_UndefinedLength)
        return vw_fail(VW_NOT_FOUND, "there is no such value");
    return guarded([&] {
        std::vector<uint8_t> all(element->getLengthField());
        if (!all.empty())
            VW_TRY(check(element->getPartialValue(all.data(), 0, Uint32(all.size()), nullptr,
                                                  EBO_LittleEndian),
                         "a value cannot be read"));
        return hand_over(all, bytes, size);
    });
}

bool vw_item_step(vw_item *item, vw_attribute *attribute) {
    DcmObject *next = reinterpret_cast<DcmItem *>(item)->nextInContainer(
        static_cast<DcmObject *>(attribute->place));
    if (!next)
        return false;
    *attribute = {uint32_t(next->getGTag()) << 16 | next->getETag(), next->getLengthField(), "",
                  next};
    memcpy(attribute->vr, DcmVR(next->getVR()).getValidVRName(), 2);
    return true;
}

uint32_t vw_dicom_tag(const char *keyword) {
    DcmTag tag;
    return !strchr(keyword, ',') && DcmTag::findTagFromName(keyword, tag).good()
               ? uint32_t(tag.getGroup()) << 16 | tag.getElement()
               : 0;
}

vw_item *vw_item_first(vw_item *item, uint32_t tag) {
    DcmElement *element = find(item, tag);
    if (!element || element->ident() != EVR_SQ)
        return nullptr;
    return reinterpret_cast<vw_item *>(static_cast<DcmItem *>(element->nextInContainer(nullptr)));
}

vw_item *vw_item_next(vw_item *item) {
    auto *current = reinterpret_cast<DcmItem *>(item);
    if (!current)
        return nullptr;
    return reinterpret_cast<vw_item *>(
        static_cast<DcmItem *>(current->getParent()->nextInContainer(current)));
}
