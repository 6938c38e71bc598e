"""Write the few parts of an ND2 file (version 3) that its reader needs, since no library writes one."""

import struct
from itertools import product

import numpy as np

MAP_NAME, MAP_END = b"ND2 FILEMAP SIGNATURE NAME 0001!", b"ND2 CHUNK MAP SIGNATURE 0000001!"


def entry(name, value):
    label = f"{name}\0".encode("utf-16-le")
    kind = {int: 3, float: 6, str: 8, dict: 11}[type(value)]
    head = bytes([kind, len(label) // 2]) + label
    if isinstance(value, dict):
        body = b"".join(entry(*item) for item in value.items())
        return head + struct.pack("<IQ", len(value), len(head) + 12 + len(body)) + body + bytes(8 * len(value))
    return head + (f"{value}\0".encode("utf-16-le") if kind == 8 else struct.pack("<I" if kind == 3 else "<d", value))


def chunk(name, data):
    return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data


def write_nd2(path, pixels, names):
    """`pixels` is (positions, z, channels, height, width) uint16."""
    positions, depth, channels, height, width = pixels.shape
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": 2 * width * channels, "uiComp": channels}
    attributes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 16, "uiSequenceCount": positions * depth}
    attributes |= {"uiTileWidth": width, "uiTileHeight": height, "eCompression": 2, "dCompressionParam": 0.0}
    attributes |= {"ePixelType": 1, "uiVirtualComponents": channels}
    plane = {"uiCompCount": 1, "uiColor": 0, "pFluorescentProbe": {"m_sName": "dye"}}
    planes = {f"a{k}": plane | {"sDescription": name} for k, name in enumerate(names)}
    picture = {"sPicturePlanes": {"uiCount": channels, "uiCompCount": channels, "sPlaneNew": planes}}
    picture |= {"bCalibrated": 0, "dCalibration": 1.0}
    stack = {"eType": 4, "uLoopPars": {"uiCount": depth, "dZStep": 1.0}}
    points = {f"i{k:010}": {"dPosX": 100.0 * k, "dPosY": 0.0, "dPosZ": 0.0} for k in range(positions)}
    loops = {"eType": 2, "uLoopPars": {"uiCount": positions, "Points": points}, "ppNextLevelEx": {"": stack}}
    chunks = {
        b"ImageAttributesLV!": entry("SLxImageAttributes", attributes),
        b"ImageMetadataSeqLV|0!": entry("SLxPictureMetadata", picture),
        b"ImageMetadataLV!": entry("SLxExperiment", loops),
    }
    for number, frame in enumerate(product(range(positions), range(depth))):
        chunks[f"ImageDataSeq|{number}!".encode()] = bytes(8) + np.moveaxis(pixels[frame], 0, -1).tobytes()
    content, table = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        table += name + struct.pack("<QQ", len(content), len(data))
        content += chunk(name.ljust(4072, b"\0") if b"DataSeq|" in name and b"LV" not in name else name, data)
    path.write_bytes(content + chunk(MAP_NAME, table + MAP_END + struct.pack("<Q", len(content))))
