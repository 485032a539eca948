#version 450
layout(constant_id = 3) const uint RED = 0;
layout(push_constant) uniform Pushed { uint green; };
layout(set = 1, binding = 0) readonly buffer Triangle { float corners[6]; };
layout(location = 0) out vec4 color;

void main() {
    color = vec4(RED, green, corners[2], 255) / 255;
}
