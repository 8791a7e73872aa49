"""The emulated Mako's features: where each lives in its memory, and the GenICam XML that says so."""

import socket
import struct
from dataclasses import dataclass

SENSOR_WIDTH, SENSOR_HEIGHT = 2048, 1088
TICKS_PER_S = 125_000_000  # cameras differ; anything but a nanosecond shows whether the host reads it
PIXEL_FORMATS = {"Mono8": 0x01080001, "Mono12": 0x01100005}
XML_ADDRESS = 0x20000

# GigE Vision's bootstrap registers
HEARTBEAT_MS, CONTROL_PRIVILEGE, STREAM_PORT, PACKET_SIZE, STREAM_HOST = 0x938, 0xA00, 0xD00, 0xD04, 0xD18


@dataclass(frozen=True)
class Feature:
    kind: str  # the GenICam node type
    default: float | str = 0
    limits: tuple = ()  # lowest, highest, step; the highest may be a formula over other features
    choices: dict | None = None
    access: str = "RW"
    locked: bool = False  # while acquiring
    selected: bool = False  # there is one for each output line
    layout: str = ">I"  # of any but a float

    @property
    def packing(self):
        return ">f" if self.kind == "Float" else self.layout


def _choice(*names, default=None):
    return Feature("Enumeration", default or names[0], choices={name: n for n, name in enumerate(names)})


FEATURES = {
    "Width": Feature("Integer", SENSOR_WIDTH, (4, f"{SENSOR_WIDTH} - OffsetX", 4), locked=True),
    "Height": Feature("Integer", SENSOR_HEIGHT, (1, f"{SENSOR_HEIGHT} - OffsetY", 1), locked=True),
    "OffsetX": Feature("Integer", 0, (0, f"{SENSOR_WIDTH} - Width", 1)),
    "OffsetY": Feature("Integer", 0, (0, f"{SENSOR_HEIGHT} - Height", 1)),
    "PixelFormat": Feature("Enumeration", "Mono8", choices=PIXEL_FORMATS, locked=True),
    "PayloadSize": Feature("Integer", access="RO"),
    "ExposureAuto": _choice("Off", "Once", "Continuous"),
    "ExposureTimeAbs": Feature("Float", 500, (21, 153e6)),
    "GainAuto": _choice("Off", "Once", "Continuous"),
    "Gain": Feature("Float", 0, (0, 26)),
    "AcquisitionMode": _choice("Continuous"),
    "AcquisitionFrameRateAbs": Feature("Float", 30, (0.01, 5000)),
    "AcquisitionFrameRateLimit": Feature("Float", access="RO"),
    "AcquisitionStart": Feature("Command", access="WO"),
    "AcquisitionStop": Feature("Command", access="WO"),
    "TriggerSelector": _choice("FrameStart"),
    "TriggerMode": _choice("Off", "On", default="On"),
    "TriggerSource": _choice("Freerun", "Line1", "FixedRate", "Software"),
    "TriggerActivation": _choice("RisingEdge", "FallingEdge"),
    "TriggerOverlap": _choice("Off", "PreviousFrame"),
    "TriggerSoftware": Feature("Command", access="WO"),
    "StreamBytesPerSecond": Feature("Integer", 115_000_000, (1_000_000, 124_000_000, 1)),
    "SyncOutSelector": _choice("SyncOut1", "SyncOut2", "SyncOut3"),
    "SyncOutSource": Feature("Enumeration", "Exposing", choices={"GPO": 0, "Exposing": 1}, selected=True),
    "SyncOutLevels": Feature("Integer", 0, (0, 7, 1)),
    "GevSCPSPacketSize": Feature("Integer", 8228, (500, 9973, 1)),
    "GevTimestampTickFrequency": Feature("Integer", TICKS_PER_S, access="RO"),
    "GevTimestampControlLatch": Feature("Command", access="WO"),
    "GevTimestampValue": Feature("Integer", access="RO", layout=">Q"),
}
ADDRESSES = {name: 0x10000 + 4 * n for n, name in enumerate(FEATURES)}
ADDRESSES |= {
    "GevSCPSPacketSize": PACKET_SIZE,
    "GevTimestampTickFrequency": 0x940,
    "GevTimestampValue": 0x948,
}
NAMES = {address: name for name, address in ADDRESSES.items()}


class Registers:
    """The camera's memory as it is at power-up. Features are read and written by name."""

    def __init__(self, serial, number):
        xml = _xml().encode()
        xml += b" " * (-len(xml) % 4)
        self.memory = bytearray(XML_ADDRESS) + xml
        words = {
            0x000: 0x00010002,  # GigE Vision 1.2
            0x004: 0x80000001,  # big-endian, UTF-8
            0x00C: number,  # the MAC address's low half
            0x024: int.from_bytes(socket.inet_aton(f"127.0.0.{number}")),
            0x034: int.from_bytes(socket.inet_aton("255.0.0.0")),
            0x600: 1,  # network interfaces
            0x904: 1,  # stream channels
            0x934: 0x40000007,  # it has a serial number, resend, memory writes and concatenation
            HEARTBEAT_MS: 3000,
        }
        texts = {
            0x048: "Wiresight",
            0x068: "EmulatedMako",
            0x0D8: serial,
            0x200: f"Local:mako.xml;{XML_ADDRESS:x};{len(xml):x}",
        }
        for address, word in words.items():
            self.set_word(address, word)
        for address, text in texts.items():
            self.memory[address : address + len(text)] = text.encode()
        for name, feature in FEATURES.items():
            self[name] = feature.default

    def word(self, address):
        return int.from_bytes(self.memory[address : address + 4])

    def set_word(self, address, word):
        self.memory[address : address + 4] = word.to_bytes(4)

    def __getitem__(self, name):
        feature = FEATURES[name]
        (value,) = struct.unpack_from(feature.packing, self.memory, ADDRESSES[name])
        return (
            next(key for key, code in feature.choices.items() if code == value) if feature.choices else value
        )

    def __setitem__(self, name, value):
        feature = FEATURES[name]
        value = feature.choices[value] if feature.choices else value
        struct.pack_into(feature.packing, self.memory, ADDRESSES[name], value)


def _xml():
    listed = "".join(f"<pFeature>{name}</pFeature>" for name in FEATURES)
    nodes = "".join(_node(name, feature) + _register(name, feature) for name, feature in FEATURES.items())
    return f"""<?xml version="1.0"?>
        <RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="EmulatedMako"
            VendorName="Wiresight" StandardNameSpace="GEV" SchemaMajorVersion="1" SchemaMinorVersion="1"
            SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
            ProductGuid="7c1f0a52-93d4-4b0e-8a61-5e2d00000003"
            VersionGuid="7c1f0a52-93d4-4b0e-8a61-5e2d00000004">
        <Category Name="Root">{listed}</Category>{nodes}<Port Name="Device"/></RegisterDescription>"""


def _node(name, feature):
    body, formula = f"<pValue>{name}Register</pValue>", ""
    if feature.kind == "Command":
        body += "<CommandValue>1</CommandValue>"
    for choice, code in reversed((feature.choices or {}).items()):
        body = f'<EnumEntry Name="{choice}"><Value>{code}</Value></EnumEntry>{body}'
    for tag, limit in zip(("Min", "Max", "Inc"), feature.limits, strict=False):
        if isinstance(limit, str):
            total, _, other = limit.split()
            body += f"<pMax>{name}Room</pMax>"
            formula = (
                f'<IntSwissKnife Name="{name}Room"><pVariable Name="USED">{other}Register</pVariable>'
                f"<Formula>{total} - USED</Formula></IntSwissKnife>"
            )
        else:
            body += f"<{tag}>{limit}</{tag}>"
    return f'<{feature.kind} Name="{name}">{body}</{feature.kind}>{formula}'


def _register(name, feature):
    """Settings may be cached, as on a real camera, so a careless read does not notice a reboot."""
    kind = "FloatReg" if feature.kind == "Float" else "IntReg"
    caching = "WriteThrough" if feature.access == "RW" and not feature.selected else "NoCache"
    return (
        f'<{kind} Name="{name}Register"><Address>{ADDRESSES[name]}</Address>'
        f"<Length>{struct.calcsize(feature.packing)}</Length>"
        f"<AccessMode>{feature.access}</AccessMode><pPort>Device</pPort><Cachable>{caching}</Cachable>"
        f"<Endianess>BigEndian</Endianess></{kind}>"
    )
