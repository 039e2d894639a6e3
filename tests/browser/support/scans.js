// Writes generated scans as NIfTI and DICOM, so that tests know every value of the source.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const NIFTI_TYPES = {
  Uint8Array: 2,
  Int16Array: 4,
  Int32Array: 8,
  Float32Array: 16,
  Float64Array: 64,
  Int8Array: 256,
  Uint16Array: 512,
  Uint32Array: 768,
};
const NIFTI_LABELS = 1002;

/** A seeded source of numbers from 0 to 1. */
export function randoms(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export class Scan {
  /** `dims` may have a fourth, the number of time points. */
  constructor(ArrayType, dims, valueAt) {
    const [width, height, depth, times = 1] = dims;
    this.dims = [width, height, depth];
    this.times = times;
    this.values = new ArrayType(width * height * depth * times);
    let at = 0;
    for (let time = 0; time < times; time++)
      for (let z = 0; z < depth; z++)
        for (let y = 0; y < height; y++)
          for (let x = 0; x < width; x++) this.values[at++] = valueAt(x, y, z, time);
  }

  at([x, y, z], time = 0) {
    const [width, height, depth] = this.dims;
    return this.values[x + width * (y + height * (z + depth * time))];
  }

  slice(axis, index, time = 0) {
    const [width, height] = this.dims.toSpliced(axis, 1);
    const voxelOf = (i) => [i % width, Math.floor(i / width)].toSpliced(axis, 0, index);
    return this.values.constructor.from({ length: width * height }, (_, i) =>
      this.at(voxelOf(i), time),
    );
  }
}

/** Noise on a ball, with a bright block at the patient's left, front and head if the axes are LPS. */
export function asymmetricScan(dims, seed = 1) {
  const random = randoms(seed);
  return new Scan(Int16Array, dims, (...voxel) => {
    const [x, y, z] = dims.map((size, axis) => (2 * voxel[axis] + 1) / size - 1);
    const tissue =
      x > 0.55 && y < -0.55 && z > 0.55 ? 2000 : Math.hypot(x, y, z) < 0.7 ? 1050 : 100;
    return tissue + Math.floor(100 * random());
  });
}

export function niftiHeader(
  ArrayType,
  dims,
  {
    axes = [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0, 1],
    ],
    labels = false,
  } = {},
) {
  const header = Buffer.alloc(352);
  const [times = 1] = dims.slice(3);
  header.writeInt32LE(348, 0);
  [times > 1 ? 4 : 3, ...dims.slice(0, 3), times, 1, 1, 1].forEach((size, i) =>
    header.writeInt16LE(size, 40 + 2 * i),
  );
  header.writeInt16LE(labels ? NIFTI_LABELS : 0, 68);
  header.writeInt16LE(NIFTI_TYPES[ArrayType.name], 70);
  header.writeInt16LE(8 * ArrayType.BYTES_PER_ELEMENT, 72);
  [1, ...axes.map((axis) => Math.hypot(...axis))].forEach((step, i) =>
    header.writeFloatLE(step, 76 + 4 * i),
  );
  header.writeFloatLE(header.length, 108);
  header.writeUInt8(2, 123); // millimetres
  header.writeInt16LE(1, 254); // the sform is set
  // `axes` are LPS, and NIfTI's are RAS.
  axes.forEach((axis, column) =>
    axis.forEach((part, row) =>
      header.writeFloatLE(row < 2 ? -part : part, 280 + 16 * row + 4 * column),
    ),
  );
  header.write("n+1", 344);
  return header;
}

export function writeNifti(path, { values, dims, times }, options) {
  writeFileSync(
    path,
    Buffer.concat([
      niftiHeader(values.constructor, [...dims, times], options),
      Buffer.from(values.buffer),
    ]),
  );
  return path;
}

const TAGS = {
  TransferSyntaxUID: [0x00020010, "UI"],
  SpecificCharacterSet: [0x00080005, "CS"],
  SOPClassUID: [0x00080016, "UI"],
  SOPInstanceUID: [0x00080018, "UI"],
  StudyDate: [0x00080020, "DA"],
  AccessionNumber: [0x00080050, "SH"],
  Modality: [0x00080060, "CS"],
  StudyDescription: [0x00081030, "LO"],
  SeriesDescription: [0x0008103e, "LO"],
  PatientName: [0x00100010, "PN"],
  PatientID: [0x00100020, "LO"],
  StudyInstanceUID: [0x0020000d, "UI"],
  SeriesInstanceUID: [0x0020000e, "UI"],
  ImagePositionPatient: [0x00200032, "DS"],
  ImageOrientationPatient: [0x00200037, "DS"],
  FrameOfReferenceUID: [0x00200052, "UI"],
  SamplesPerPixel: [0x00280002, "US"],
  PhotometricInterpretation: [0x00280004, "CS"],
  Rows: [0x00280010, "US"],
  Columns: [0x00280011, "US"],
  PixelSpacing: [0x00280030, "DS"],
  BitsAllocated: [0x00280100, "US"],
  BitsStored: [0x00280101, "US"],
  HighBit: [0x00280102, "US"],
  PixelRepresentation: [0x00280103, "US"],
  WindowCenter: [0x00281050, "DS"],
  WindowWidth: [0x00281051, "DS"],
  RescaleIntercept: [0x00281052, "DS"],
  RescaleSlope: [0x00281053, "DS"],
  LossyImageCompression: [0x00282110, "CS"],
  PixelData: [0x7fe00010, "OW"],
};

/** In explicit little-endian form. */
function dicomElement([tag, kind], value) {
  let body =
    kind === "US"
      ? Uint16Array.of(value)
      : kind === "OW"
        ? value
        : Buffer.from([value].flat().join("\\"));
  body = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  if (body.length % 2) body = Buffer.concat([body, Buffer.from(kind === "UI" ? "\0" : " ")]);
  const head = Buffer.alloc(kind === "OW" ? 12 : 8);
  head.writeUInt16LE(tag >>> 16, 0);
  head.writeUInt16LE(tag & 0xffff, 2);
  head.write(kind, 4);
  if (kind === "OW") head.writeUInt32LE(body.length, 8);
  else head.writeUInt16LE(body.length, 6);
  return Buffer.concat([head, body]);
}

let seriesCount = 0;

/** A CT series, a file for each slice. A tag's value may be a function of the slice, or undefined. */
export function writeDicom(folder, scan, tags) {
  const series = `2.25.${process.pid}.${++seriesCount}`;
  const all = {
    TransferSyntaxUID: "1.2.840.10008.1.2.1",
    SpecificCharacterSet: "ISO_IR 192",
    SOPClassUID: "1.2.840.10008.5.1.4.1.1.2",
    SOPInstanceUID: (z) => `${series}.1.${z + 1}`,
    Modality: "CT",
    StudyInstanceUID: `${series}.2`,
    SeriesInstanceUID: series,
    FrameOfReferenceUID: `${series}.3`,
    ImagePositionPatient: (z) => [0, 0, 2 * z],
    ImageOrientationPatient: [1, 0, 0, 0, 1, 0],
    PixelSpacing: [1.5, 1.5],
    SamplesPerPixel: 1,
    PhotometricInterpretation: "MONOCHROME2",
    Rows: scan.dims[1],
    Columns: scan.dims[0],
    BitsAllocated: 16,
    BitsStored: 16,
    HighBit: 15,
    PixelRepresentation: 1,
    RescaleIntercept: -1024,
    RescaleSlope: 1,
    PixelData: (z) => scan.slice(2, z),
    ...tags,
  };
  mkdirSync(folder, { recursive: true });
  for (let z = 0; z < scan.dims[2]; z++) {
    const elements = Object.keys(TAGS)
      .filter((name) => all[name] !== undefined)
      .map((name) =>
        dicomElement(TAGS[name], typeof all[name] === "function" ? all[name](z) : all[name]),
      );
    const groupLength = Buffer.from([
      2,
      0,
      0,
      0,
      ...Buffer.from("UL"),
      4,
      0,
      elements[0].length,
      0,
      0,
      0,
    ]);
    writeFileSync(
      join(folder, `${z}.dcm`),
      Buffer.concat([Buffer.alloc(128), Buffer.from("DICM"), groupLength, ...elements]),
    );
  }
  return folder;
}
