/* A GenTL producer over Aravis, for tests: one interface, one open camera, one stream.
 * The function names and the numbers in the enums are those of the GenICam GenTL standard. */
#include <arv.h>
#include <stdint.h>
#include <string.h>

typedef int32_t Status;
typedef void *Handle;

enum {
    SUCCESS = 0, ERROR = -1001, NOT_IMPLEMENTED = -1003, IN_USE = -1004, ACCESS_DENIED = -1005,
    INVALID_ID = -1007, IO_ERROR = -1010, TIMEOUT = -1011, NOT_AVAILABLE = -1014, TOO_SMALL = -1016,
};

/* Handles. Only their addresses matter. */
static char the_system, the_interface, the_device, the_remote_port, the_stream, the_event;

static ArvDevice *camera;
static char *camera_id;
static guint64 ticks_per_s;
static ArvStream *receiver; /* exists only while acquiring */
static GList *announced;    /* of Buffer */

typedef struct {
    ArvBuffer *frame;
    void *memory, *user_data;
    size_t size;
    gboolean queued;
} Buffer;

/* ---- Errors ---- */

static __thread Status last_status;
static __thread char last_message[256];

static Status refuse(Status status, const char *message) {
    g_strlcpy(last_message, message, sizeof last_message);
    return last_status = status;
}

static Status unsupported(void) { return refuse(NOT_IMPLEMENTED, "not implemented"); }

static Status outcome(GError *error) {
    if (!error) return SUCCESS;
    refuse(IO_ERROR, error->message);
    g_error_free(error);
    return IO_ERROR;
}

/* ---- Answers to the Get...Info calls, which ask first for a value's size and then for the value ---- */

typedef struct { int32_t *type; void *value; size_t *size; } Reply;

#define REPLY_PARAMETERS int32_t *type, void *value, size_t *size
#define REPLY ((Reply){type, value, size})

static Status answer(Reply reply, int32_t type, const void *value, size_t size) {
    if (reply.value && *reply.size < size) return refuse(TOO_SMALL, "the buffer is too small");
    if (reply.value) memcpy(reply.value, value, size);
    if (reply.type) *reply.type = type;
    *reply.size = size;
    return SUCCESS;
}

static Status as_text(Reply reply, const char *text) { return answer(reply, 1, text, strlen(text) + 1); }
static Status as_int32(Reply reply, int32_t number) { return answer(reply, 5, &number, sizeof number); }
static Status as_uint32(Reply reply, uint32_t number) { return answer(reply, 6, &number, sizeof number); }
static Status as_uint64(Reply reply, uint64_t number) { return answer(reply, 8, &number, sizeof number); }
static Status as_pointer(Reply reply, void *pointer) { return answer(reply, 10, &pointer, sizeof pointer); }
static Status as_flag(Reply reply, uint8_t flag) { return answer(reply, 11, &flag, sizeof flag); }
static Status as_size(Reply reply, size_t size) { return answer(reply, 12, &size, sizeof size); }
static Status copy_text(char *into, size_t *size, const char *text) { return as_text((Reply){NULL, into, size}, text); }
static Status give(Handle *into, Handle handle) { *into = handle; return SUCCESS; }
static Status count(uint32_t *into, uint32_t number) { *into = number; return SUCCESS; }

/* ---- Library and system ---- */

Status GCInitLib(void) {
    g_autofree char *namespace = g_file_read_link("/proc/self/ns/net", NULL);
    if (!namespace || g_strcmp0(namespace, g_getenv("WIRESIGHT_RIG_NAMESPACE")) != 0)
        return refuse(ERROR, "the GigE rig runs only in its own network namespace");
    arv_disable_interface("USB3Vision");
    return SUCCESS;
}

Status GCGetLastError(Status *status, char *text, size_t *size) {
    *status = last_status;
    return copy_text(text, size, last_message);
}

Status GCGetInfo(int32_t what, REPLY_PARAMETERS) {
    enum { TL_TYPE = 4, ENCODING = 8, GENTL_MAJOR = 9, GENTL_MINOR = 10 };
    switch (what) {
    case TL_TYPE: return as_text(REPLY, "GEV");
    case ENCODING: return as_int32(REPLY, 0);
    case GENTL_MAJOR: return as_uint32(REPLY, 1);
    case GENTL_MINOR: return as_uint32(REPLY, 5);
    default: return what < ENCODING ? as_text(REPLY, "Wiresight rig") : unsupported();
    }
}

Status TLOpen(Handle *system) { return give(system, &the_system); }
Status TLGetInfo(Handle system, int32_t what, REPLY_PARAMETERS) { return GCGetInfo(what, type, value, size); }
Status TLGetNumInterfaces(Handle system, uint32_t *number) { return count(number, 1); }
Status TLGetInterfaceID(Handle system, uint32_t index, char *id, size_t *size) { return copy_text(id, size, "GEV"); }
Status TLGetInterfaceInfo(Handle system, const char *id, int32_t what, REPLY_PARAMETERS) { return as_text(REPLY, "GEV"); }
Status TLOpenInterface(Handle system, const char *id, Handle *interface) { return give(interface, &the_interface); }

Status TLUpdateInterfaceList(Handle system, uint8_t *changed, uint64_t timeout_ms) {
    if (changed) *changed = FALSE;
    return SUCCESS;
}

/* ---- Interface: discovery ---- */

Status IFGetInfo(Handle interface, int32_t what, REPLY_PARAMETERS) { return as_text(REPLY, "GEV"); }
Status IFGetParentTL(Handle interface, Handle *system) { return give(system, &the_system); }
Status IFGetNumDevices(Handle interface, uint32_t *number) { return count(number, arv_get_n_devices()); }

Status IFUpdateDeviceList(Handle interface, uint8_t *changed, uint64_t timeout_ms) {
    arv_update_device_list();
    if (changed) *changed = TRUE;
    return SUCCESS;
}

Status IFGetDeviceID(Handle interface, uint32_t index, char *id, size_t *size) {
    return copy_text(id, size, arv_get_device_id(index));
}

Status IFGetDeviceInfo(Handle interface, const char *id, int32_t what, REPLY_PARAMETERS) {
    enum { ID, VENDOR, MODEL, TL_TYPE, DISPLAY_NAME, SERIAL_NUMBER = 7 };
    unsigned index = 0;
    while (index < arv_get_n_devices() && strcmp(id, arv_get_device_id(index)) != 0) index++;
    if (index == arv_get_n_devices()) return refuse(INVALID_ID, "no such camera");
    switch (what) {
    case ID: case DISPLAY_NAME: return as_text(REPLY, id);
    case VENDOR: return as_text(REPLY, arv_get_device_vendor(index));
    case MODEL: return as_text(REPLY, arv_get_device_model(index));
    case TL_TYPE: return as_text(REPLY, "GEV");
    case SERIAL_NUMBER: return as_text(REPLY, arv_get_device_serial_nbr(index));
    default: return refuse(NOT_AVAILABLE, "not available");
    }
}

Status IFOpenDevice(Handle interface, const char *id, int32_t access, Handle *device) {
    GError *error = NULL;
    if (camera) return refuse(IN_USE, "a camera is open already");
    camera = arv_open_device(id, &error);
    if (!camera) return outcome(error);
    ArvGvDevice *gige = ARV_GV_DEVICE(camera);
    if (!arv_gv_device_is_controller(gige)) {
        g_clear_object(&camera);
        return refuse(ACCESS_DENIED, "the camera is under another's control");
    }
    /* Leave a wrong packet size wrong, and receive as an unprivileged service would. */
    arv_gv_device_set_packet_size_adjustment(gige, ARV_GV_PACKET_SIZE_ADJUSTMENT_NEVER);
    arv_gv_device_set_stream_options(gige, ARV_GV_STREAM_OPTION_PACKET_SOCKET_DISABLED);
    ticks_per_s = arv_gv_device_get_timestamp_tick_frequency(gige, NULL);
    g_free(camera_id);
    camera_id = g_strdup(id);
    return give(device, &the_device);
}

/* ---- Device ---- */

Status DevGetInfo(Handle device, int32_t what, REPLY_PARAMETERS) { return IFGetDeviceInfo(NULL, camera_id, what, type, value, size); }
Status DevGetParentIF(Handle device, Handle *interface) { return give(interface, &the_interface); }
Status DevGetPort(Handle device, Handle *port) { return give(port, &the_remote_port); }
Status DevGetNumDataStreams(Handle device, uint32_t *number) { return count(number, 1); }
Status DevGetDataStreamID(Handle device, uint32_t index, char *id, size_t *size) { return copy_text(id, size, "stream"); }
Status DevOpenDataStream(Handle device, const char *id, Handle *stream) { return give(stream, &the_stream); }

Status DevClose(Handle device) {
    g_clear_object(&receiver);
    g_clear_object(&camera);
    return SUCCESS;
}

/* ---- Ports. Every module has one, and harvesters needs each to serve an XML. ---- */

static const uint64_t XML_ADDRESS = 1ULL << 32; /* past the last GigE Vision address */
static const char NO_FEATURES[] =
    "<RegisterDescription xmlns='http://www.genicam.org/GenApi/Version_1_1' ModelName='Module'"
    " VendorName='Wiresight' StandardNameSpace='None' SchemaMajorVersion='1' SchemaMinorVersion='1'"
    " SchemaSubMinorVersion='0' MajorVersion='1' MinorVersion='0' SubMinorVersion='0'"
    " ProductGuid='7c1f0a52-93d4-4b0e-8a61-5e2d00000001' VersionGuid='7c1f0a52-93d4-4b0e-8a61-5e2d00000002'>"
    "<Category Name='Root'/><Port Name='Device'/></RegisterDescription>";

static const char *xml_of(Handle port, size_t *size) {
    *size = strlen(NO_FEATURES);
    return port == &the_remote_port ? arv_device_get_genicam_xml(camera, size) : NO_FEATURES;
}

Status GCGetNumPortURLs(Handle port, uint32_t *number) { return count(number, 1); }

Status GCGetPortURLInfo(Handle port, uint32_t index, int32_t what, REPLY_PARAMETERS) {
    enum { URL };
    size_t xml_size;
    xml_of(port, &xml_size);
    g_autofree char *url = g_strdup_printf("local:features.xml;%" G_GINT64_MODIFIER "x;%zx", XML_ADDRESS, xml_size);
    return what == URL ? as_text(REPLY, url) : refuse(NOT_AVAILABLE, "not available");
}

Status GCGetPortInfo(Handle port, int32_t what, REPLY_PARAMETERS) {
    enum { TL_TYPE = 3, IS_LITTLE_ENDIAN = 5, IS_BIG_ENDIAN, READABLE, WRITABLE, UNAVAILABLE, UNIMPLEMENTED };
    switch (what) {
    case TL_TYPE: return as_text(REPLY, "GEV");
    case IS_BIG_ENDIAN: case READABLE: case WRITABLE: return as_flag(REPLY, TRUE);
    case IS_LITTLE_ENDIAN: case UNAVAILABLE: case UNIMPLEMENTED: return as_flag(REPLY, FALSE);
    default: return as_text(REPLY, "Device");
    }
}

Status GCReadPort(Handle port, uint64_t address, void *data, size_t *size) {
    GError *error = NULL;
    size_t xml_size;
    if (address >= XML_ADDRESS) memcpy(data, xml_of(port, &xml_size) + (address - XML_ADDRESS), *size);
    else if (port != &the_remote_port) return unsupported();
    else arv_device_read_memory(camera, address, *size, data, &error);
    return outcome(error);
}

Status GCWritePort(Handle port, uint64_t address, void *data, size_t *size) {
    GError *error = NULL;
    if (port != &the_remote_port) return unsupported();
    arv_device_write_memory(camera, address, *size, data, &error);
    return outcome(error);
}

/* ---- Stream ---- */

Status DSGetParentDev(Handle stream, Handle *device) { return give(device, &the_device); }
Status DSGetBufferID(Handle stream, uint32_t index, Handle *buffer) { return give(buffer, g_list_nth_data(announced, index)); }

Status DSAnnounceBuffer(Handle stream, void *memory, size_t size, void *user_data, Handle *handle) {
    Buffer *buffer = g_new(Buffer, 1);
    *buffer = (Buffer){arv_buffer_new_full(size, memory, buffer, NULL), memory, user_data, size, FALSE};
    announced = g_list_append(announced, buffer);
    return give(handle, buffer);
}

Status DSRevokeBuffer(Handle stream, Buffer *buffer, void **memory, void **user_data) {
    g_clear_object(&receiver); /* it must not write to memory that is about to be freed */
    if (memory) *memory = buffer->memory;
    if (user_data) *user_data = buffer->user_data;
    announced = g_list_remove(announced, buffer);
    g_object_unref(buffer->frame);
    g_free(buffer);
    return SUCCESS;
}

Status DSQueueBuffer(Handle stream, Buffer *buffer) {
    buffer->queued = TRUE;
    if (receiver) arv_stream_push_buffer(receiver, g_object_ref(buffer->frame));
    return SUCCESS;
}

Status DSFlushQueue(Handle stream, int32_t operation) {
    for (GList *each = announced; each; each = each->next) ((Buffer *)each->data)->queued = FALSE;
    return SUCCESS;
}

/* Aravis fixes the packet size when it makes a stream, so that waits until the camera is configured. */
Status DSStartAcquisition(Handle stream, int32_t flags, uint64_t frames) {
    GError *error = NULL;
    receiver = arv_device_create_stream(camera, NULL, NULL, &error);
    if (!receiver) return outcome(error);
    g_object_set(receiver, "socket-buffer", ARV_GV_STREAM_SOCKET_BUFFER_FIXED, "socket-buffer-size", 8 << 20,
                 "frame-retention", 500000 /* µs: an emulated camera can be kept off the processor */,
                 "packet-request-ratio", 1.0, NULL);
    for (GList *each = announced; each; each = each->next)
        if (((Buffer *)each->data)->queued) DSQueueBuffer(stream, each->data);
    return SUCCESS;
}

Status DSStopAcquisition(Handle stream, int32_t flags) { g_clear_object(&receiver); return SUCCESS; }
Status DSClose(Handle stream) { return DSStopAcquisition(stream, 0); }

Status DSGetInfo(Handle stream, int32_t what, REPLY_PARAMETERS) {
    enum { ID, ANNOUNCED = 3, IS_GRABBING = 8, DEFINES_PAYLOAD_SIZE, TL_TYPE, MIN_BUFFERS = 12, ALIGNMENT };
    switch (what) {
    case ID: return as_text(REPLY, "stream");
    case ANNOUNCED: return as_size(REPLY, g_list_length(announced));
    case IS_GRABBING: return as_flag(REPLY, receiver != NULL);
    case DEFINES_PAYLOAD_SIZE: return as_flag(REPLY, FALSE);
    case TL_TYPE: return as_text(REPLY, "GEV");
    case MIN_BUFFERS: case ALIGNMENT: return as_size(REPLY, 1);
    default: return unsupported();
    }
}

/* Aravis gives nanoseconds, and GenTL the camera's own ticks. */
static uint64_t ticks_of(ArvBuffer *frame) {
    return (unsigned __int128)arv_buffer_get_timestamp(frame) * ticks_per_s / 1000000000;
}

Status DSGetBufferInfo(Handle stream, Buffer *buffer, int32_t what, REPLY_PARAMETERS) {
    enum { BASE, SIZE, USER_DATA, TIMESTAMP, IS_INCOMPLETE = 7, SIZE_FILLED = 9, FRAME_ID = 16 };
    ArvBuffer *frame = buffer->frame;
    size_t filled;
    arv_buffer_get_data(frame, &filled);
    switch (what) {
    case BASE: return as_pointer(REPLY, buffer->memory);
    case SIZE: return as_size(REPLY, buffer->size);
    case USER_DATA: return as_pointer(REPLY, buffer->user_data);
    case TIMESTAMP: return as_uint64(REPLY, ticks_of(frame));
    case IS_INCOMPLETE: return as_flag(REPLY, arv_buffer_get_status(frame) != ARV_BUFFER_STATUS_SUCCESS);
    case SIZE_FILLED: return as_size(REPLY, filled);
    case FRAME_ID: return as_uint64(REPLY, arv_buffer_get_frame_id(frame));
    default: return unsupported();
    }
}

/* ---- The one event: a buffer has been filled ---- */

typedef struct { Buffer *buffer; void *user_data; } NewBuffer;

Status GCRegisterEvent(Handle module, int32_t kind, Handle *event) {
    enum { NEW_BUFFER = 1 };
    return module == &the_stream && kind == NEW_BUFFER ? give(event, &the_event) : unsupported();
}

Status EventGetInfo(Handle event, int32_t what, REPLY_PARAMETERS) {
    enum { KIND, IN_QUEUE, MAX_SIZE = 3, MAX_INFO_SIZE };
    switch (what) {
    case KIND: return as_int32(REPLY, 1);
    case IN_QUEUE: return as_size(REPLY, 0);
    case MAX_SIZE: case MAX_INFO_SIZE: return as_size(REPLY, sizeof(NewBuffer));
    default: return unsupported();
    }
}

Status EventGetData(Handle event, NewBuffer *data, size_t *size, uint64_t timeout_ms) {
    g_autoptr(ArvBuffer) frame = receiver ? arv_stream_timeout_pop_buffer(receiver, timeout_ms * 1000) : NULL;
    if (!frame) return refuse(TIMEOUT, "no frame");
    Buffer *buffer = (Buffer *)arv_buffer_get_user_data(frame);
    buffer->queued = FALSE;
    *data = (NewBuffer){buffer, buffer->user_data};
    *size = sizeof *data;
    return SUCCESS;
}

/* ---- What a producer must export although there is nothing to do ---- */

#define ALWAYS_SUCCEEDS(name) Status name(void) { return SUCCESS; }
#define UNSUPPORTED(name) Status name(void) { return unsupported(); }

ALWAYS_SUCCEEDS(GCCloseLib)
ALWAYS_SUCCEEDS(GCUnregisterEvent)
ALWAYS_SUCCEEDS(TLClose)
ALWAYS_SUCCEEDS(IFClose)
ALWAYS_SUCCEEDS(EventFlush)
ALWAYS_SUCCEEDS(EventKill)
UNSUPPORTED(GCGetPortURL)
UNSUPPORTED(GCReadPortStacked)
UNSUPPORTED(GCWritePortStacked)
UNSUPPORTED(DSAllocAndAnnounceBuffer)
UNSUPPORTED(DSGetBufferChunkData)
UNSUPPORTED(DSGetBufferPartInfo)
UNSUPPORTED(DSGetNumBufferParts)
UNSUPPORTED(EventGetDataInfo)
UNSUPPORTED(DSAnnounceCompositeBuffer)
UNSUPPORTED(DSGetNumFlows)
UNSUPPORTED(DSGetFlowInfo)
UNSUPPORTED(DSGetNumBufferSegments)
UNSUPPORTED(DSGetBufferSegmentInfo)
