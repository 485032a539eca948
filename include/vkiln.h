// vkiln: a Vulkan pipeline cache and shader translator for emulators. MIT OR Apache-2.0.
// Generated from src/capi by `VKILN_BLESS=1 cargo test --all-features --test capi header`.
//
// Structs   One whose first member is `size` must have its own sizeof there, also when vkiln fills it in. Zero is the
//           default of every other member. The structs without a size never change.
// Pointers  A pointer is null, or valid for what its type and its count say. A null that is not allowed is an error.
//           vkiln copies what it keeps. Vulkan's own rules hold for Vulkan's handles and structs.
// Text      It is UTF-8 on every platform, paths included. A text that vkiln returns is valid until the same thread is
//           given the next, unless the function says otherwise.
// Errors    A negative VkilnResult, with a message for the calling thread. No panic leaves a function, and no
//           exception may leave a callback.
// Threads   A cache, a ticket and a plan may be used by many threads at once, and a context by one at a time. A callback
//           must not call the cache or the context that called it.

#ifndef VKILN_H
#define VKILN_H

#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

// The answer that there is no such thing, or that the host cannot know.
#define VKILN_UNKNOWN UINT32_MAX

// The answer to VKILN_ASK_TEXTURE and VKILN_ASK_IMAGE, from a VkilnDimension and a VkilnNumeric.
#define VKILN_TEXTURE_TYPE(dimension, numeric) ((uint32_t)(dimension) << 2 | (uint32_t)(numeric))

// OR it into the type of a 2D texture that the guest samples with coordinates in texels. The shader scales them.
#define VKILN_RECTANGLE UINT32_C(64)

// The bits of VkilnOptions.features.
#define VKILN_FEATURE_FLOAT16 (UINT64_C(1) << 0)
#define VKILN_FEATURE_FLOAT64 (UINT64_C(1) << 1)
#define VKILN_FEATURE_INT8 (UINT64_C(1) << 2)
#define VKILN_FEATURE_INT16 (UINT64_C(1) << 3)
#define VKILN_FEATURE_INT64 (UINT64_C(1) << 4)
#define VKILN_FEATURE_BUFFER_INT64_ATOMICS (UINT64_C(1) << 5)
#define VKILN_FEATURE_SHARED_INT64_ATOMICS (UINT64_C(1) << 6)
#define VKILN_FEATURE_DEMOTE (UINT64_C(1) << 7)
#define VKILN_FEATURE_DRAW_PARAMETERS (UINT64_C(1) << 8)
#define VKILN_FEATURE_GEOMETRY (UINT64_C(1) << 9)
#define VKILN_FEATURE_TESSELLATION (UINT64_C(1) << 10)
#define VKILN_FEATURE_LATE_POINT_SIZE (UINT64_C(1) << 11)
#define VKILN_FEATURE_CLIP_DISTANCE (UINT64_C(1) << 12)
#define VKILN_FEATURE_CULL_DISTANCE (UINT64_C(1) << 13)
#define VKILN_FEATURE_GATHER_EXTENDED (UINT64_C(1) << 14)
#define VKILN_FEATURE_READ_WITHOUT_FORMAT (UINT64_C(1) << 15)
#define VKILN_FEATURE_WRITE_WITHOUT_FORMAT (UINT64_C(1) << 16)
#define VKILN_FEATURE_EXTENDED_IMAGE_FORMATS (UINT64_C(1) << 17)
#define VKILN_FEATURE_MULTISAMPLE_STORAGE (UINT64_C(1) << 18)
#define VKILN_FEATURE_MIN_LOD (UINT64_C(1) << 19)
#define VKILN_FEATURE_CUBE_ARRAY (UINT64_C(1) << 20)
#define VKILN_FEATURE_SAMPLE_SHADING (UINT64_C(1) << 21)
#define VKILN_FEATURE_MULTI_VIEWPORT (UINT64_C(1) << 22)
#define VKILN_FEATURE_EARLY_LAYER (UINT64_C(1) << 23)
#define VKILN_FEATURE_TRANSFORM_FEEDBACK (UINT64_C(1) << 24)
#define VKILN_FEATURE_GEOMETRY_STREAMS (UINT64_C(1) << 25)
#define VKILN_FEATURE_VERTEX_STORES (UINT64_C(1) << 26)
#define VKILN_FEATURE_FRAGMENT_STORES (UINT64_C(1) << 27)
#define VKILN_FEATURE_SUBGROUP_VOTE (UINT64_C(1) << 28)
#define VKILN_FEATURE_SUBGROUP_BALLOT (UINT64_C(1) << 29)
#define VKILN_FEATURE_SUBGROUP_SHUFFLE (UINT64_C(1) << 30)
#define VKILN_FEATURE_SUBGROUP_QUAD (UINT64_C(1) << 31)
#define VKILN_FEATURE_SUBGROUP_ARITHMETIC (UINT64_C(1) << 32)
#define VKILN_FEATURE_PRESERVE_SPECIALS_16 (UINT64_C(1) << 33)
#define VKILN_FEATURE_PRESERVE_SPECIALS_32 (UINT64_C(1) << 34)
#define VKILN_FEATURE_PRESERVE_SPECIALS_64 (UINT64_C(1) << 35)
#define VKILN_FEATURE_KEEP_DENORMALS_16 (UINT64_C(1) << 36)
#define VKILN_FEATURE_KEEP_DENORMALS_32 (UINT64_C(1) << 37)
#define VKILN_FEATURE_KEEP_DENORMALS_64 (UINT64_C(1) << 38)
#define VKILN_FEATURE_FLUSH_DENORMALS_32 (UINT64_C(1) << 39)
#define VKILN_FEATURE_INDEPENDENT_DENORMALS (UINT64_C(1) << 40)
#define VKILN_FEATURE_ROUND_TO_EVEN_16 (UINT64_C(1) << 41)
#define VKILN_FEATURE_ROUND_TO_EVEN_32 (UINT64_C(1) << 42)
#define VKILN_FEATURE_ROUND_TO_EVEN_64 (UINT64_C(1) << 43)
#define VKILN_FEATURE_POST_DEPTH_COVERAGE (UINT64_C(1) << 44)
#define VKILN_FEATURE_STORAGE_8BIT (UINT64_C(1) << 45)
#define VKILN_FEATURE_STORAGE_16BIT (UINT64_C(1) << 46)
#define VKILN_FEATURE_UNIFORM_8BIT (UINT64_C(1) << 47)
#define VKILN_FEATURE_UNIFORM_16BIT (UINT64_C(1) << 48)
#define VKILN_FEATURE_PUSH_8BIT (UINT64_C(1) << 49)
#define VKILN_FEATURE_PUSH_16BIT (UINT64_C(1) << 50)
#define VKILN_FEATURE_VARYING_16BIT (UINT64_C(1) << 51)
#define VKILN_FEATURE_STENCIL_EXPORT (UINT64_C(1) << 52)
#define VKILN_FEATURE_BARYCENTRICS (UINT64_C(1) << 53)
#define VKILN_FEATURE_PIXEL_INTERLOCK (UINT64_C(1) << 54)
#define VKILN_FEATURE_SAMPLE_INTERLOCK (UINT64_C(1) << 55)

// How a call went. Errors are negative, and `vkiln_error_message` then says why.
typedef enum {
    // It was done.
    VKILN_OK = 0,
    // The pipeline is still being built.
    VKILN_NOT_READY = 1,
    // The request breaks a rule of Vulkan or of this library. It did not reach the driver.
    VKILN_ERROR_INVALID = -1,
    // A shader could not be read or translated.
    VKILN_ERROR_SHADER = -2,
    // The request needs something that the device lacks, or that is not enabled.
    VKILN_ERROR_MISSING_FEATURE = -3,
    // The request is past a limit of the device or of this library.
    VKILN_ERROR_LIMIT = -4,
    // The driver failed a call, with `vkiln_error_vk_result`.
    VKILN_ERROR_DRIVER = -5,
    // A folder or a file could not be read or written.
    VKILN_ERROR_STORAGE = -6,
    // The settings could not be read.
    VKILN_ERROR_CONFIG = -7,
    // The device was lost, so nothing more is built.
    VKILN_ERROR_DEVICE_LOST = -8,
    // The cache was closed.
    VKILN_ERROR_CLOSED = -9,
    // A fault in vkiln itself stopped the call. The process is unharmed.
    VKILN_ERROR_PANIC = -10,
} VkilnResult;

// What a translation asks about the world outside its code. The host answers the first seven, the cache the rest.
typedef enum {
    // A question between the host's own translator and the host, known by `number`.
    VKILN_ASK_HOST,
    // What kind of texture does the handle at byte `number` of `bank` name? Answer with `VKILN_TEXTURE_TYPE`.
    VKILN_ASK_TEXTURE,
    // The same of a storage image.
    VKILN_ASK_IMAGE,
    // Which `VkFormat` has the storage image whose handle is there?
    VKILN_ASK_IMAGE_FORMAT,
    // How many elements has the indexed table that starts there? `VKILN_UNKNOWN` is a fair answer.
    VKILN_ASK_TABLE_LENGTH,
    // Which 32-bit word is there?
    VKILN_ASK_WORD,
    // How large is a workgroup along axis `number`?
    VKILN_ASK_BLOCK_SIZE,
    // Which `VkilnNumeric` has the vertex attribute at location `number`? Unknown where none is bound.
    VKILN_ASK_ATTRIBUTE,
    // Which `VkilnNumeric` has colour attachment `number`?
    VKILN_ASK_COLOR_TYPE,
    // Does blending read a second source? 1 or 0.
    VKILN_ASK_DUAL_SOURCE,
    // What does the previous stage write to varying slot `number`? Unknown where it writes nothing.
    VKILN_ASK_VARYING,
    // Which primitive reaches this geometry stage? From 0: points, lines, lines with adjacency, triangles, triangles
    // with adjacency.
    VKILN_ASK_INPUT_PRIMITIVE,
    // How many control points has the patch that reaches this stage?
    VKILN_ASK_PATCH_SIZE,
    // Is this the last stage before rasterization? 1 or 0.
    VKILN_ASK_LAST_BEFORE_RASTER,
    // Does transform feedback capture this stage's outputs? 1 or 0.
    VKILN_ASK_TRANSFORM_FEEDBACK,
    // Where does transform feedback put output word `number`? `buffer << 28 | stride << 14 | offset`, or unknown.
    VKILN_ASK_CAPTURED,
    // Which is the first binding that earlier stages left free in this stage's descriptor set?
    VKILN_ASK_FIRST_BINDING,
} VkilnQuestionKind;

// Where the guest keeps what goes into a binding.
typedef enum {
    // The module came with its own set and binding numbers, so the host knows.
    VKILN_SOURCE_DECLARED,
    // Constant bank `bank`, of which `bytes` may be read. Element `i` is `i` banks on.
    VKILN_SOURCE_BANK,
    // What the 32-bit handle at `offset` of `bank` names. Elements are `stride` bytes apart.
    VKILN_SOURCE_HANDLE,
    // The texture that `image | sampler << sampler_shift` names: the words at `offset` of `bank`, and at
    // `sampler_offset` of `sampler_bank`.
    VKILN_SOURCE_SPLIT_HANDLE,
    // Guest memory from the 64-bit address at `offset` of `bank`, rounded down to `VkilnOptions.storage_alignment`.
    // If `sized`, a 32-bit size follows the address. Elements are `stride` bytes apart.
    VKILN_SOURCE_POINTER,
    // One storage buffer that holds all the guest memory that bare pointers may reach.
    VKILN_SOURCE_MEMORY,
    // A storage buffer of 32-bit words that maps guest addresses into that one: the number of ranges, three unused
    // words, then for each range in order of address: its low half, its high half, the size, and the offset.
    VKILN_SOURCE_MEMORY_MAP,
} VkilnSourceKind;

// What the bytes of a shader are.
typedef enum {
    // Anything that the host's translator called `name` reads. `stage` is the first stage, if it is a whole program.
    VKILN_CODE_HOST,
    // SPIR-V. With a `stage`, the entry point is `name`, or "main". With none, it is the module's only one.
    VKILN_CODE_SPIRV,
    // A DKSH file of Maxwell code.
    VKILN_CODE_DKSH,
    // The kernel called `name` of a cubin for sm_50 to sm_53.
    VKILN_CODE_CUBIN,
    // Guest memory from a Maxwell program's header on, with `stage` and `maxwell`. What follows the program is ignored.
    VKILN_CODE_MAXWELL,
} VkilnCodeKind;

// The guest driver that a Maxwell program was compiled for. It decides where handles and addresses are kept.
typedef enum {
    // The driver of commercial titles.
    VKILN_DRIVER_NVN,
    // The homebrew driver.
    VKILN_DRIVER_DEKO3D,
    // NVIDIA's compute driver.
    VKILN_DRIVER_CUDA,
} VkilnGuestDriver;

// What the tessellator subdivides.
typedef enum {
    // A square, into lines.
    VKILN_DOMAIN_ISOLINES,
    // A triangle.
    VKILN_DOMAIN_TRIANGLES,
    // A square.
    VKILN_DOMAIN_QUADS,
} VkilnDomain;

// How the tessellator divides an edge.
typedef enum {
    // Into equal parts.
    VKILN_SPACING_EQUAL,
    // Into an odd number of parts.
    VKILN_SPACING_FRACTIONAL_ODD,
    // Into an even number of parts.
    VKILN_SPACING_FRACTIONAL_EVEN,
} VkilnSpacing;

// The type of an image view.
typedef enum {
    // One row.
    VKILN_1D,
    // Layers of one row.
    VKILN_1D_ARRAY,
    // Rows and columns.
    VKILN_2D,
    // Layers of rows and columns.
    VKILN_2D_ARRAY,
    // A volume.
    VKILN_3D,
    // Six faces.
    VKILN_CUBE,
    // Layers of six faces.
    VKILN_CUBE_ARRAY,
    // A texel buffer.
    VKILN_TEXEL_BUFFER,
    // Rows and columns with several samples.
    VKILN_2D_MULTISAMPLE,
    // Layers of rows and columns with several samples.
    VKILN_2D_MULTISAMPLE_ARRAY,
} VkilnDimension;

// How a shader sees the values of an attribute, an attachment or a texture.
typedef enum {
    // Floats, also from normalized, scaled and depth formats.
    VKILN_FLOAT,
    // Unsigned integers.
    VKILN_UINT,
    // Signed integers.
    VKILN_SINT,
} VkilnNumeric;

// The pipelines of one title on one device.
typedef struct VkilnCache VkilnCache;

// One recording thread's current program and state, and the draws that it has seen.
typedef struct VkilnContext VkilnContext;

// A GPU, with the features and extensions that vkiln may use on it.
typedef struct VkilnFeatures VkilnFeatures;

// What a host must bind for a draw. Draws with the same pointer have the same plan.
typedef struct VkilnPlan VkilnPlan;

// A draw whose pipeline may still be compiling. It keeps the program, the state and the guest's answers as they were
// when it was taken, and may go to the thread that records.
typedef struct VkilnTicket VkilnTicket;

// A translation in progress. It lives until the callback returns.
typedef struct VkilnTranslation VkilnTranslation;

// The host's instance, and the GPU that it chose.
typedef struct {
    // `sizeof(VkilnGpu)`.
    uint32_t size;
    // The `apiVersion` that the instance was created with: 1.1 or later.
    uint32_t api_version;
    // Every Vulkan function is loaded through this. vkiln links no loader.
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    // The instance.
    VkInstance instance;
    // The GPU.
    VkPhysicalDevice physical_device;
} VkilnGpu;

// What the device lets a module use. Stored SPIR-V serves only equal options.
typedef struct {
    // `sizeof(VkilnOptions)`.
    uint32_t size;
    // The newest SPIR-V that the device takes, as in a module's header: 0x10300 on Vulkan 1.1.
    uint32_t spirv_version;
    // The enabled `VKILN_FEATURE_*` bits.
    uint64_t features;
    // The descriptors whose arrays take a dynamically uniform index: bit `1 << type` for each `VkDescriptorType`.
    uint32_t dynamic_indexing;
    // Those whose arrays take any index.
    uint32_t non_uniform_indexing;
    // The fewest lanes that a subgroup may have.
    uint32_t min_subgroup_size;
    // The most.
    uint32_t max_subgroup_size;
    // The stages that have subgroup operations.
    VkShaderStageFlags subgroup_stages;
    // `minStorageBufferOffsetAlignment`.
    uint32_t storage_alignment;
    // `maxUniformBufferRange`.
    uint32_t max_uniform_bytes;
    // `maxPerStageDescriptorUniformBuffers`.
    uint32_t max_uniform_buffers;
} VkilnOptions;

// What a translator is given.
typedef struct {
    // `sizeof(VkilnGuestCode)`.
    uint32_t size;
    // The stage that it was registered with.
    VkShaderStageFlagBits stage;
    // The bytes that were registered, in this run or an earlier one. They may have any alignment.
    const void *code;
    // How many there are.
    size_t code_size;
    // What the device lets a module use.
    const VkilnOptions *options;
} VkilnGuestCode;

// Translates guest code with `vkiln_emit_spirv`, or gives up with `vkiln_fail`.
//
// It runs on the cache's workers and on threads that wait for a pipeline, several at once, from `vkiln_open` on. Its
// result must depend on nothing but `guest` and the answers that `vkiln_ask` and `vkiln_require` give.
typedef void (*VkilnTranslateFn)(void *user, const VkilnGuestCode *guest, VkilnTranslation *translation);

// A translator of the host's own.
typedef struct {
    // `sizeof(VkilnTranslator)`.
    uint32_t size;
    // The name that stored guest code knows it by. It never changes.
    const char *name;
    // Text that changes whenever the output might. Stored SPIR-V of any other version is translated again.
    const char *version;
    // The function.
    VkilnTranslateFn translate;
    // Its first argument, which must outlive the cache.
    void *user;
} VkilnTranslator;

// What a cache is opened with.
typedef struct {
    // `sizeof(VkilnCacheInfo)`.
    uint32_t size;
    // The host's device, which must outlive the cache.
    VkDevice device;
    // What was enabled on it. vkiln uses nothing else.
    const VkilnFeatures *features;
    // The folder of this title's cache. It overrides the settings. With neither, nothing outlives the process.
    const char *directory;
    // Settings as TOML text, such as "threads = 2", or null for the defaults.
    const char *settings;
    // The path of a TOML file, in place of `settings`.
    const char *settings_file;
    // The host's own translators.
    const VkilnTranslator *translators;
    // How many there are.
    uint32_t translator_count;
} VkilnCacheInfo;

// How far the warm-up has come.
typedef struct {
    // `sizeof(VkilnProgress)`.
    uint32_t size;
    // Whether it is over.
    VkBool32 finished;
    // Recipes that have been dealt with, failures included.
    uint64_t done;
    // Recipes that could not be built. `vkiln_next_problem` says why.
    uint64_t failed;
    // Those of the failed that only need something that this device lacks, as in a cache from another GPU.
    uint64_t unsupported;
    // Recipes whose pipelines were left out because the driver has crashed on them.
    uint64_t set_aside;
    // Recipes in the store. The warm-up finishes short of this if it is cancelled or fills the memory budget.
    uint64_t total;
} VkilnProgress;

// What the cache has done since it was opened.
typedef struct {
    // `sizeof(VkilnStatistics)`.
    uint32_t size;
    // Lookups that a context's own table answered.
    uint64_t hits;
    // Misses whose pipeline already existed, or took only a link or driver data in memory.
    uint64_t quick_misses;
    // Misses that waited for their pipeline.
    uint64_t waited_misses;
    // Misses that went without it.
    uint64_t skipped_misses;
    // Misses that took a ticket.
    uint64_t ticketed_misses;
    // Shaders that were translated. Those read from disk do not count.
    uint64_t translated;
    // Pipelines and libraries that the driver compiled.
    uint64_t compiled;
    // Pipelines and libraries that the driver made from its stored data.
    uint64_t loaded;
    // Pipelines that were linked from libraries.
    uint64_t linked;
    // Pipelines and libraries that could not be built.
    uint64_t failed;
    // Pipelines that are alive now.
    uint64_t pipelines;
    // The time that lookups and tickets have spent on misses.
    uint64_t stall_ns;
} VkilnStatistics;

// A question. Members that its kind does not name are 0.
typedef struct {
    // What is asked.
    VkilnQuestionKind kind;
    // Of what.
    uint32_t number;
    // A constant bank, as the asking stage sees it.
    uint32_t bank;
} VkilnQuestion;

// A source. Members that its kind does not name are 0.
typedef struct {
    // Which members count.
    VkilnSourceKind kind;
    // A constant bank.
    uint32_t bank;
    // Bytes from its start.
    uint32_t offset;
    // Bytes from one element to the next.
    uint32_t stride;
    // How much of a bank may be read.
    uint32_t bytes;
    // Whether a size follows an address.
    VkBool32 sized;
    // The bank of the word that names the sampler.
    uint32_t sampler_bank;
    // Its offset.
    uint32_t sampler_offset;
    // How far it is shifted left.
    uint32_t sampler_shift;
} VkilnSource;

// What the guest keeps of a Maxwell stage outside its code. Members of other stages are ignored.
typedef struct {
    // `sizeof(VkilnMaxwellInfo)`.
    uint32_t size;
    // The guest's driver.
    VkilnGuestDriver driver;
    // Where the code starts in the guest's code segment. Only absolute jumps depend on it.
    uint32_t offset;
    // Vertex: the same of `second`.
    uint32_t second_offset;
    // Vertex: guest memory from the header of a program that runs after the first, or null.
    const void *second;
    // Vertex: how many bytes of it may be read.
    size_t second_size;
    // Tessellation evaluation: what is subdivided.
    VkilnDomain domain;
    // Tessellation evaluation: how its edges are divided.
    VkilnSpacing spacing;
    // Tessellation evaluation: whether triangles wind clockwise.
    VkBool32 clockwise;
    // Tessellation evaluation: whether it makes points.
    VkBool32 points;
    // Fragment: whether the depth and stencil tests come first.
    VkBool32 early_tests;
    // Fragment: whether its coverage holds only the samples that passed them.
    VkBool32 post_depth_coverage;
    // Fragment: whether it runs for each sample.
    VkBool32 per_sample;
    // Compute: the size of a workgroup, or zeros to be asked `VKILN_ASK_BLOCK_SIZE`.
    uint32_t block[3];
    // Compute: the shared memory of a workgroup.
    uint32_t shared_bytes;
    // Compute: the local memory of a thread.
    uint32_t local_bytes;
} VkilnMaxwellInfo;

// Shaders that are drawn with together, or one compute shader. It is a number in the same way.
typedef uint32_t VkilnProgram;

// What a host keeps in place of a `VkPipeline`: a program and its state, as numbers from `vkiln_intern`.
//
// Start from zeros, which are the default state. Members may be mixed between the draws of one cache.
typedef struct {
    // The shaders. With a compute program, leave the other members 0.
    VkilnProgram program;
    // What is drawn into.
    uint32_t target;
    // How vertices are read.
    uint32_t vertex_input;
    // How primitives are assembled and rasterized.
    uint32_t raster;
    // The depth and stencil tests.
    uint32_t depth_stencil;
    // How colours reach the attachments.
    uint32_t blend;
    // The static values of all the groups: viewport, scissor, line width, depth bias and bounds, stencil numbers and
    // blend constants, unless `pDynamicState` lists them. They never force a compile.
    uint32_t static_values;
} VkilnDraw;

// Answers from the guest's live state, for the shader of `stage`. It is called on the thread that draws, and at each
// lookup for every question that the draw's shaders rest on, so it must be quick.
typedef uint32_t (*VkilnAnswerFn)(void *user, VkShaderStageFlagBits stage, VkilnQuestion question);

// Guest code, and what the host already knows of its draws. A wrong hint costs a compile, never a wrong picture.
typedef struct {
    // `sizeof(VkilnShaderInfo)`.
    uint32_t size;
    // What `code` is.
    VkilnCodeKind kind;
    // As `kind` says.
    const char *name;
    // As `kind` says.
    VkShaderStageFlagBits stage;
    // The bytes. They are copied, and stored for ever, so every later version of a translator must read them.
    const void *code;
    // How many there are.
    size_t code_size;
    // For `VKILN_CODE_MAXWELL`.
    const VkilnMaxwellInfo *maxwell;
    // A hint: a draw with the likely target and vertex input, or null.
    const VkilnDraw *likely;
    // A hint: the guest's state now, or null. Workers never call it, so it translates on the calling thread.
    VkilnAnswerFn answer;
    // The first argument of `answer`.
    void *user;
} VkilnShaderInfo;

// Registered guest code. It is never 0, needs no freeing, and means nothing to another cache.
typedef uint32_t VkilnShader;

// Where transform feedback puts one output word of guest code. SPIR-V carries its own instead.
typedef struct {
    // Four times the location plus the component. The position takes 128 to 131.
    uint32_t word;
    // The buffer's binding.
    uint32_t buffer;
    // Bytes from one vertex to the next.
    uint32_t stride;
    // Bytes from the start of the vertex.
    uint32_t offset;
} VkilnCapture;

// What a program is. Only its shaders are needed.
typedef struct {
    // `sizeof(VkilnProgramInfo)`.
    uint32_t size;
    // Registered shaders, in any order.
    const VkilnShader *shaders;
    // How many there are.
    uint32_t shader_count;
    // A described layout, which is checked against the shaders at the first draw. If null, the shaders decide it.
    VkPipelineLayout layout;
    // Specialization and subgroup sizes for those shaders. A stage that has a module adds that as a shader too.
    const VkPipelineShaderStageCreateInfo *stages;
    // How many there are.
    uint32_t stage_count;
    // The words that transform feedback captures.
    const VkilnCapture *captures;
    // How many there are.
    uint32_t capture_count;
    // Bytes of the host's own, which the cache stores, never reads, and hands back in `VkilnPlanInfo`.
    const void *metadata;
    // How many there are.
    size_t metadata_size;
} VkilnProgramInfo;

// Parts of a `VkGraphicsPipelineCreateInfo` that can be read on their own: `VKILN_STATE_*` bits.
typedef uint32_t VkilnStateGroups;

// Guest state that acts through shaders of the built-in Maxwell front end, and never forces a compile.
typedef struct {
    // `sizeof(VkilnValues)`.
    uint32_t size;
    // Whether fragments are dropped when their first colour's alpha fails a comparison.
    VkBool32 alpha_test;
    // The comparison.
    VkCompareOp alpha_compare;
    // What the alpha is compared with.
    float alpha_reference;
    // Whether depth in the guest's clip space starts at -w, as in OpenGL.
    VkBool32 negative_one_to_one;
    // The size of points whose shader writes none. 0 means 1.
    float point_size;
} VkilnValues;

// What a draw does when its pipeline is not ready. In every case it is built, so a later draw finds it.
typedef uint64_t VkilnMiss;

// A pipeline to draw with.
typedef struct {
    // The handle. It is valid for the submissions that have begun, so ask again at each draw.
    VkPipeline handle;
    // Its layout and bindings. They are valid while the cache, and the context or ticket that gave them, both live.
    const VkilnPlan *plan;
    // Whether it is that of the fallback program.
    VkBool32 is_fallback;
} VkilnPipeline;

// The layout of a plan. Its handles are the cache's, and its arrays live as long as the plan.
typedef struct {
    // `sizeof(VkilnPlanInfo)`.
    uint32_t size;
    // Whether it is for graphics or for compute.
    VkPipelineBindPoint bind_point;
    // For binding sets and pushing constants.
    VkPipelineLayout layout;
    // For allocating each set.
    const VkDescriptorSetLayout *set_layouts;
    // How many there are.
    uint32_t set_count;
    // The ranges of push constants.
    const VkPushConstantRange *push_ranges;
    // How many there are.
    uint32_t push_range_count;
    // How many bindings the shaders use.
    uint32_t binding_count;
    // That of `VkilnProgramInfo`.
    const void *metadata;
    // Its size.
    size_t metadata_size;
} VkilnPlanInfo;

// A descriptor that a pipeline uses.
typedef struct {
    // `sizeof(VkilnBinding)`.
    uint32_t size;
    // Its set.
    uint32_t set;
    // Its number in the set.
    uint32_t binding;
    // Its type in the layout.
    VkDescriptorType descriptor_type;
    // The length of the array. Every element must be written: see `vkiln_placeholder`.
    uint32_t count;
    // The stage whose constant banks `source` refers to.
    VkShaderStageFlagBits stage;
    // Every stage that uses it.
    VkShaderStageFlags stages;
    // Whether a shader may write to it.
    VkBool32 written;
    // Where the guest keeps it.
    VkilnSource source;
    // Whether it has a view, which the next four members describe.
    VkBool32 has_view;
    // The type that the view must have.
    VkilnDimension dimension;
    // The type of its texels.
    VkilnNumeric numeric;
    // Whether it is sampled with a depth comparison.
    VkBool32 compare;
    // The format that a storage view must have, or `VK_FORMAT_UNDEFINED` where any will do.
    VkFormat format;
} VkilnBinding;

// What a `VkWriteDescriptorSet` writes into one element. The binding's type says which member counts.
typedef struct {
    // For `pImageInfo`.
    VkDescriptorImageInfo image;
    // For `pBufferInfo`.
    VkDescriptorBufferInfo buffer;
    // For `pTexelBufferView`.
    VkBufferView texel_buffer;
} VkilnDescriptor;

// `renderPass` and `subpass`, or `VkPipelineRenderingCreateInfo`, and `rasterizationSamples`.
#define VKILN_STATE_TARGET 1

// `pVertexInputState`.
#define VKILN_STATE_VERTEX_INPUT 2

// The input assembly, tessellation, viewport, rasterization and multisample states.
#define VKILN_STATE_RASTER 4

// `pDepthStencilState`.
#define VKILN_STATE_DEPTH_STENCIL 8

// `pColorBlendState`.
#define VKILN_STATE_BLEND 16

// All but the stages and the layout.
#define VKILN_STATE_ALL 31

// Wait for it, ahead of all other work. The picture is always right.
#define VKILN_MISS_WAIT 0

// Go without. Never choose this for something that the game draws only once.
#define VKILN_MISS_SKIP 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's latest error. It is valid until its next one, and never null.
const char *vkiln_error_message(void);

// What the driver returned in this thread's latest error, or `VK_SUCCESS` if that was not the driver's.
VkResult vkiln_error_vk_result(void);

// The library's version, such as "0.1.0".
const char *vkiln_version(void);

// What the host enabled on a device that it made itself, from the `info` that it gave `vkCreateDevice`.
VkilnResult vkiln_features_enabled(const VkilnGpu *gpu, const VkDeviceCreateInfo *info, VkilnFeatures **features);

// All that the GPU supports and that is worth enabling, for `vkiln_create_device`.
VkilnResult vkiln_features_recommended(const VkilnGpu *gpu, VkilnFeatures **features);

// Calls `vkCreateDevice` with these features and extensions added to those of `info`. The host destroys the device.
//
// Where the chain of `info` already has the structure that holds a feature, it is switched on there, in place.
VkilnResult vkiln_create_device(const VkilnFeatures *features, const VkDeviceCreateInfo *info, VkDevice *device);

// Whether a feature or an extension is among them, by Vulkan's name: "shaderInt64", "VK_KHR_push_descriptor".
VkBool32 vkiln_features_has(const VkilnFeatures *features, const char *name);

// The name of one of the extensions, or null past the last.
const char *vkiln_features_extension(const VkilnFeatures *features, uint32_t index);

// Removes a feature or an extension, and all that needs it.
VkilnResult vkiln_features_disable(VkilnFeatures *features, const char *name);

// Frees them. A cache that was opened with them has its own copy.
void vkiln_features_destroy(VkilnFeatures *features);

// Opens a cache. It returns at once, and warms from its folder in the background.
//
// A folder that is full, read-only or cannot be made is no error: the cache runs from memory, and
// `vkiln_next_problem` says why.
VkilnResult vkiln_open(const VkilnCacheInfo *info, VkilnCache **cache);

// Saves what has been built and destroys every Vulkan object that the cache made, so the GPU must have finished with
// them. Contexts and tickets that are left may only be destroyed.
void vkiln_close(VkilnCache *cache);

// Tells the cache that the GPU has finished every submission up to this one, as numbered in `vkiln_begin`. Only then
// are the pipelines that were replaced or evicted destroyed.
VkilnResult vkiln_completed(const VkilnCache *cache, uint64_t submission);

// Tells the cache that the device is lost. Nothing more is built, and every waiter wakes.
VkilnResult vkiln_device_lost(const VkilnCache *cache);

// Returns when all that has been built so far is safe on disk. The cache also saves by itself, so this is only for a
// host that is about to end without `vkiln_close`.
VkilnResult vkiln_flush(const VkilnCache *cache);

// Waits for all background work, optimisation included, and works on it meanwhile.
VkilnResult vkiln_wait_idle(const VkilnCache *cache);

// Says how far the warm-up has come.
VkilnResult vkiln_warm_progress(const VkilnCache *cache, VkilnProgress *progress);

// Waits for the warm-up, and works on it meanwhile. A game need not: a draw overtakes it.
VkilnResult vkiln_wait_warm(const VkilnCache *cache);

// Ends the warm-up early. What it has not reached is loaded when a draw asks.
VkilnResult vkiln_cancel_warm(const VkilnCache *cache);

// The main counts.
VkilnResult vkiln_statistics(const VkilnCache *cache, VkilnStatistics *statistics);

// Every count, with the causes of misses, as TOML text for a log. Null after an error.
const char *vkiln_statistics_text(const VkilnCache *cache);

// Returns the next error that no draw was there to receive, or `VKILN_OK` if there is none: a folder that cannot be
// written, a stored recipe that does not build, data that the driver refused.
VkilnResult vkiln_next_problem(const VkilnCache *cache);

// The state that is dynamic in every graphics pipeline of this cache, for a host that binds the handles from
// `vkiln_lookup` itself. The array lives as long as the cache.
const VkDynamicState *vkiln_dynamic_states(const VkilnCache *cache, uint32_t *count);

// Says what a render pass is. Vulkan cannot, so the host describes each object that its create-infos name, once,
// with the `info` that made it. vkiln copies the description and never uses the handle, so the object may be
// destroyed at any time. A handle that the driver uses again is simply described again.
VkilnResult vkiln_describe_render_pass(const VkilnCache *cache, VkRenderPass pass, const VkRenderPassCreateInfo *info);

// Says what a render pass from `vkCreateRenderPass2` is.
VkilnResult vkiln_describe_render_pass2(const VkilnCache *cache,
                                        VkRenderPass pass,
                                        const VkRenderPassCreateInfo2 *info);

// Says what a sampler is. Only immutable samplers need it.
VkilnResult vkiln_describe_sampler(const VkilnCache *cache, VkSampler sampler, const VkSamplerCreateInfo *info);

// Says what a descriptor set layout is, after its immutable samplers.
VkilnResult vkiln_describe_set_layout(const VkilnCache *cache,
                                      VkDescriptorSetLayout layout,
                                      const VkDescriptorSetLayoutCreateInfo *info);

// Says what a pipeline layout is, after its set layouts. Pipelines get an identical layout, so the host binds its sets
// and pushes its constants with its own.
VkilnResult vkiln_describe_layout(const VkilnCache *cache,
                                  VkPipelineLayout layout,
                                  const VkPipelineLayoutCreateInfo *info);

// Says what a shader module is. Its code is kept until `vkiln_forget`.
VkilnResult vkiln_describe_shader_module(const VkilnCache *cache,
                                         VkShaderModule module,
                                         const VkShaderModuleCreateInfo *info);

// Frees the description of an object, if there is one. What was read with it stays as it is.
VkilnResult vkiln_forget(const VkilnCache *cache, VkObjectType object_type, uint64_t handle);

// Asks a question, and takes `likeliest` where nobody can answer yet. The answer becomes part of the pipeline's key,
// so a wrong guess costs a second translation, never a wrong picture.
uint32_t vkiln_ask(VkilnTranslation *translation, VkilnQuestion question, uint32_t likeliest);

// Asks the host questions that have no likeliest answer. After `VKILN_NOT_READY` the callback should return: it is
// called again when a draw can answer.
VkilnResult vkiln_require(VkilnTranslation *translation,
                          const VkilnQuestion *questions,
                          uint32_t count,
                          uint32_t *answers);

// Gives the module of one stage, whose entry point is "main" if null. A whole program gives one for each stage.
VkilnResult vkiln_emit_spirv(VkilnTranslation *translation,
                             VkShaderStageFlagBits stage,
                             const uint32_t *words,
                             size_t word_count,
                             const char *entry_point);

// Says where the guest keeps what goes into a binding of the latest module, for `vkiln_plan_binding` to say again.
VkilnResult vkiln_emit_source(VkilnTranslation *translation, uint32_t set, uint32_t binding, const VkilnSource *source);

// Appends bytes that the cache stores, never reads, and hands back through `vkiln_plan_metadata`.
VkilnResult vkiln_emit_metadata(VkilnTranslation *translation, const void *data, size_t size);

// Notes a place where the module cannot do exactly what the guest asked, for `vkiln_plan_approximation`.
VkilnResult vkiln_emit_approximation(VkilnTranslation *translation, const char *what);

// Fails the translation. The message reaches every draw that needs this code with these answers, and no other.
void vkiln_fail(VkilnTranslation *translation, const char *message);

// What translators are told of this device.
VkilnResult vkiln_translator_options(const VkilnCache *cache, VkilnOptions *options);

// Registers guest code, and starts compiling its likeliest variant. Equal code gives the same shader.
VkilnResult vkiln_shader(const VkilnCache *cache, const VkilnShaderInfo *info, VkilnShader *shader);

// Joins shaders into a program, and starts compiling it. Equal programs get the same number.
VkilnResult vkiln_program(const VkilnCache *cache, const VkilnProgramInfo *info, VkilnProgram *program);

// The program in the `pStages` and `layout` of a create-info. Each stage has a described module, or chains a
// `VkShaderModuleCreateInfo`.
VkilnResult vkiln_graphics_program(const VkilnCache *cache,
                                   const VkGraphicsPipelineCreateInfo *info,
                                   VkilnProgram *program);

// The same of a compute pipeline.
VkilnResult vkiln_compute_program(const VkilnCache *cache,
                                  const VkComputePipelineCreateInfo *info,
                                  VkilnProgram *program);

// Checks some groups of a create-info's state, and puts their numbers into `draw`. Its other members stay.
//
// A null pointer gives that group's default. `pDynamicState` may list the nine states of Vulkan 1.0, which the host
// then goes on setting. Give all other state as static: the cache makes it dynamic where the device can.
// A pointer that Vulkan ignores because of the target or of rasterizer discard is ignored where that group is read too.
VkilnResult vkiln_intern(const VkilnCache *cache,
                         const VkGraphicsPipelineCreateInfo *info,
                         VkilnStateGroups groups,
                         VkilnDraw *draw);

// Makes a context for one recording thread.
VkilnResult vkiln_context_create(const VkilnCache *cache, VkilnContext **context);

// Frees a context.
void vkiln_context_destroy(VkilnContext *context);

// Starts recording for `submission`, the host's own rising number for a frame or a batch. Call it for each command
// buffer, and again after binding a pipeline or setting the cache's state without the context. Vulkan also forgets all
// state after `vkCmdExecuteCommands`, and at the start of each subpass with multiview.
VkilnResult vkiln_begin(VkilnContext *context, uint64_t submission);

// Sets who answers for the guest at this context's lookups. At first nobody does, which is enough for SPIR-V.
VkilnResult vkiln_set_guest(VkilnContext *context, VkilnAnswerFn answer, void *user);

// Sets the program and all the state.
VkilnResult vkiln_set_draw(VkilnContext *context, const VkilnDraw *draw);

// Sets the program.
VkilnResult vkiln_set_program(VkilnContext *context, VkilnProgram program);

// Sets some groups of state straight from a create-info, which is read as by `vkiln_intern`. State that the device
// refuses fails the next lookup. After an error here, lookups fail until those groups are set again.
VkilnResult vkiln_set_state(VkilnContext *context, const VkGraphicsPipelineCreateInfo *info, VkilnStateGroups groups);

// Sets them for the next draws. They are no part of a `VkilnDraw` or of a key.
VkilnResult vkiln_set_values(VkilnContext *context, const VkilnValues *values);

// Sets the program and all the state from a compact key of the host's own, and says whether this context knows it.
// If not, set them and call `vkiln_remember_key`. Every byte of a key counts, so it must have no padding.
VkBool32 vkiln_set_by_key(VkilnContext *context, const void *key, size_t size);

// Makes a key stand for the current program and state, unless one of them is at fault.
VkilnResult vkiln_remember_key(VkilnContext *context, const void *key, size_t size);

// Wait until this many nanoseconds after this call, then go without. One deadline can serve a whole frame.
VkilnMiss vkiln_miss_deadline(uint64_t from_now_ns);

// Use this program in the same state instead, and wait for that if need be.
VkilnMiss vkiln_miss_fallback(VkilnProgram program);

// Takes the place of `vkCmdBindPipeline`: finds the pipeline, binds it, and sets whichever of its dynamic state has
// changed. A hit takes no lock and allocates nothing.
//
// `draw` becomes the context's program and state, or is null to keep them. `pipeline` may be null. Draw only after
// `VKILN_OK`: `VKILN_NOT_READY` means that `miss` went without. An error is remembered, so asking again is cheap.
VkilnResult vkiln_bind(VkilnContext *context,
                       VkCommandBuffer commands,
                       const VkilnDraw *draw,
                       VkilnMiss miss,
                       VkilnPipeline *pipeline);

// Only finds the pipeline. Binding it and setting `vkiln_dynamic_states` is left to the caller.
VkilnResult vkiln_lookup(VkilnContext *context, const VkilnDraw *draw, VkilnMiss miss, VkilnPipeline *pipeline);

// Takes a ticket, and starts the compile. It never waits for the driver's compiler.
VkilnResult vkiln_ticket(VkilnContext *context, const VkilnDraw *draw, VkilnTicket **ticket);

// Gives the pipeline as cheaply as `vkiln_lookup` if it is ready, and otherwise `VKILN_NOT_READY` and a ticket.
VkilnResult vkiln_request(VkilnContext *context, const VkilnDraw *draw, VkilnPipeline *pipeline, VkilnTicket **ticket);

// The layout and the bindings, which are known before the pipeline is.
const VkilnPlan *vkiln_ticket_plan(const VkilnTicket *ticket);

// Whether the pipeline is ready.
VkBool32 vkiln_ticket_is_ready(const VkilnTicket *ticket);

// Waits for the pipeline, ahead of all other work. `UINT64_MAX` never times out, and may build it on this thread.
VkilnResult vkiln_ticket_wait(const VkilnTicket *ticket, uint64_t timeout_ns, VkilnPipeline *pipeline);

// Waits for the pipeline, and binds it as `vkiln_bind` would have when the ticket was taken.
VkilnResult vkiln_bind_ticket(VkilnContext *context,
                              VkCommandBuffer commands,
                              const VkilnTicket *ticket,
                              VkilnPipeline *pipeline);

// Frees a ticket. Its compile goes on.
void vkiln_ticket_destroy(VkilnTicket *ticket);

// Gives the layout of a plan.
VkilnResult vkiln_plan_info(const VkilnPlan *plan, VkilnPlanInfo *info);

// How many descriptors of a type a pool needs for one set of a plan. That may be more than its bindings have.
uint32_t vkiln_plan_descriptor_count(const VkilnPlan *plan, uint32_t set, VkDescriptorType descriptor_type);

// Gives one of the bindings that the shaders use, which are in order of set and number.
VkilnResult vkiln_plan_binding(const VkilnPlan *plan, uint32_t index, VkilnBinding *binding);

// What the translator of the program's shader at `position`, in pipeline order, gave to `vkiln_emit_metadata`. The
// bytes live as long as the plan, and may have any alignment.
const void *vkiln_plan_metadata(const VkilnPlan *plan, uint32_t position, size_t *size);

// One of the places where the device cannot do exactly what the guest code asks, or null past the last.
const char *vkiln_plan_approximation(const VkilnPlan *plan, uint32_t index);

// What to write into the elements of a plan's binding that the guest leaves unbound. It reads as zero once
// `vkiln_initialize_placeholders` has run on the GPU.
VkilnResult vkiln_placeholder(const VkilnCache *cache,
                              const VkilnPlan *plan,
                              uint32_t index,
                              VkilnDescriptor *descriptor);

// Records the clearing of the placeholders that were made since the last call, if there are any. `commands` is outside
// a render pass, and is submitted to a graphics queue before any draw that uses them.
VkilnResult vkiln_initialize_placeholders(const VkilnCache *cache, VkCommandBuffer commands);

// Writes the recipes and guest code of a cache folder to an archive that any GPU can use.
//
// The five `vkiln_folder_*` tools are safe while games run from the folder. Each puts its figures into `report` as
// TOML text, unless that is null.
VkilnResult vkiln_folder_export(const char *folder, const char *archive, const char **report);

// Adds the recipes of `source`, an archive or another cache folder, to a cache folder.
VkilnResult vkiln_folder_import(const char *folder, const char *source, const char **report);

// Counts what a cache folder holds.
VkilnResult vkiln_folder_stats(const char *folder, const char **report);

// Checks every record of a cache folder. Damage is no error, but in the report.
VkilnResult vkiln_folder_verify(const char *folder, const char **report);

// Makes a cache folder as small as it can be, and mends it.
VkilnResult vkiln_folder_gc(const char *folder, const char **report);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* VKILN_H */
