// What an emulator has before it meets vkiln: a device, a render pass and a vertex buffer. The picture is one pixel.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>

inline void check(VkResult result) {
    if (result != VK_SUCCESS) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

class Renderer {
public:
    static constexpr VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    static constexpr VkRect2D area{{0, 0}, {1, 1}};
    static constexpr VkViewport viewport{0, 0, 1, 1, 0, 1};

    static constexpr VkAttachmentDescription attachment{
        .format = format,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
        .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
        .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
    };
    static constexpr VkAttachmentReference color{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    static constexpr VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &color};
    static constexpr VkSubpassDependency before_copy{
        0, VK_SUBPASS_EXTERNAL, VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
        VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT, VK_ACCESS_TRANSFER_READ_BIT,
    };
    static constexpr VkRenderPassCreateInfo pass_info{
        VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &attachment, 1, &subpass, 1, &before_copy,
    };

    VkInstance instance{};
    VkPhysicalDevice gpu{};
    VkDevice device{};
    VkRenderPass pass{};
    VkCommandBuffer commands{};
    // A triangle over the whole target, then the pixel.
    VkBuffer buffer{};

    // `create_device` makes the device from a create-info that asks for one queue.
    Renderer(uint32_t api_version, const std::function<VkDevice(Renderer&, VkDeviceCreateInfo)>& create_device) {
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = api_version};
        const VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
        check(vkCreateInstance(&instance_info, nullptr, &instance));
        uint32_t count = 1;
        vkEnumeratePhysicalDevices(instance, &count, &gpu);
        if (count == 0) throw std::runtime_error("there is no GPU");

        const float priority = 1;
        const VkDeviceQueueCreateInfo queues{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        device = create_device(*this, {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queues});
        vkGetDeviceQueue(device, 0, 0, &queue);

        const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
        check(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
        const VkCommandBufferAllocateInfo one{
            VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
        check(vkAllocateCommandBuffers(device, &one, &commands));
        check(vkCreateRenderPass(device, &pass_info, nullptr, &pass));
        create_target();
        create_buffer();
    }

    Renderer(const Renderer&) = delete;

    ~Renderer() {
        vkDestroyBuffer(device, buffer, nullptr);
        vkFreeMemory(device, buffer_memory, nullptr);
        vkDestroyFramebuffer(device, framebuffer, nullptr);
        vkDestroyImageView(device, view, nullptr);
        vkDestroyImage(device, image, nullptr);
        vkFreeMemory(device, image_memory, nullptr);
        vkDestroyRenderPass(device, pass, nullptr);
        vkDestroyCommandPool(device, pool, nullptr);
        vkDestroyDevice(device, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    // Runs what `record` records and waits for it. Returns the pixel's place in the buffer, with red in the low byte.
    uint32_t submit(const std::function<void()>& record) {
        const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        check(vkResetCommandPool(device, pool, 0));
        check(vkBeginCommandBuffer(commands, &begin));
        record();
        const VkMemoryBarrier shown{
            VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &shown, 0,
                             nullptr, 0, nullptr);
        check(vkEndCommandBuffer(commands));
        const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
        check(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE));
        check(vkQueueWaitIdle(queue));
        return mapped->pixel;
    }

    // The pixel after `draw` has recorded into the render pass, which clears it to 0.
    uint32_t frame(const std::function<void()>& draw) {
        return submit([&] {
            const VkClearValue black{};
            const VkDeviceSize start = 0;
            const VkRenderPassBeginInfo begin{
                VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass, framebuffer, area, 1, &black};
            vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
            vkCmdBindVertexBuffers(commands, 0, 1, &buffer, &start);
            draw();
            vkCmdEndRenderPass(commands);
            const VkBufferImageCopy copy{
                offsetof(Contents, pixel), 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {1, 1, 1}};
            vkCmdCopyImageToBuffer(commands, image, attachment.finalLayout, buffer, 1, &copy);
        });
    }

private:
    struct Contents {
        float triangle[3][2];
        uint32_t pixel;
    };

    VkQueue queue{};
    VkCommandPool pool{};
    VkImage image{};
    VkImageView view{};
    VkFramebuffer framebuffer{};
    VkDeviceMemory image_memory{}, buffer_memory{};
    Contents* mapped{};

    VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
        VkPhysicalDeviceMemoryProperties offered;
        vkGetPhysicalDeviceMemoryProperties(gpu, &offered);
        uint32_t type = 0;
        while (!(needs.memoryTypeBits >> type & 1) || (offered.memoryTypes[type].propertyFlags & flags) != flags) ++type;
        const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
        VkDeviceMemory memory;
        check(vkAllocateMemory(device, &info, nullptr, &memory));
        return memory;
    }

    void create_target() {
        const VkImageCreateInfo image_info{
            .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            .imageType = VK_IMAGE_TYPE_2D,
            .format = format,
            .extent = {1, 1, 1},
            .mipLevels = 1,
            .arrayLayers = 1,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
        };
        check(vkCreateImage(device, &image_info, nullptr, &image));
        VkMemoryRequirements needs;
        vkGetImageMemoryRequirements(device, image, &needs);
        image_memory = allocate(needs, 0);
        check(vkBindImageMemory(device, image, image_memory, 0));

        const VkImageViewCreateInfo view_info{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, image,
                                              VK_IMAGE_VIEW_TYPE_2D, format, {}, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        check(vkCreateImageView(device, &view_info, nullptr, &view));
        const VkFramebufferCreateInfo info{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &view, 1, 1, 1};
        check(vkCreateFramebuffer(device, &info, nullptr, &framebuffer));
    }

    void create_buffer() {
        const VkBufferCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
            .size = sizeof(Contents),
            .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        };
        check(vkCreateBuffer(device, &info, nullptr, &buffer));
        VkMemoryRequirements needs;
        vkGetBufferMemoryRequirements(device, buffer, &needs);
        buffer_memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
        check(vkBindBufferMemory(device, buffer, buffer_memory, 0));
        check(vkMapMemory(device, buffer_memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&mapped)));
        *mapped = {{{-1, -1}, {3, -1}, {-1, 3}}, 0};
    }
};

// The state that the emulator would give vkCreateGraphicsPipelines.
struct PipelineState {
    VkVertexInputBindingDescription binding{0, 2 * sizeof(float), VK_VERTEX_INPUT_RATE_VERTEX};
    VkVertexInputAttributeDescription position{0, 0, VK_FORMAT_R32G32_SFLOAT, 0};
    VkPipelineVertexInputStateCreateInfo vertices{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, 1, &binding, 1, &position};
    VkPipelineInputAssemblyStateCreateInfo assembly{
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkPipelineViewportStateCreateInfo viewports{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &Renderer::viewport, 1, &Renderer::area};
    VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples{
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
    VkPipelineColorBlendAttachmentState color{.colorWriteMask = 0xf};
    VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &color};
    VkGraphicsPipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .pVertexInputState = &vertices,
        .pInputAssemblyState = &assembly,
        .pViewportState = &viewports,
        .pRasterizationState = &raster,
        .pMultisampleState = &samples,
        .pColorBlendState = &blend,
    };

    explicit PipelineState(VkRenderPass pass) { info.renderPass = pass; }
    PipelineState(const PipelineState&) = delete;
};
