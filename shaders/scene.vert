#version 450
// One triangle covers the target. Each instance shifts the rays by part of a pixel, and blending adds the results.

layout(location = 0) in vec2 corner;
layout(location = 1) in vec2 shift;
layout(location = 0) out vec2 screen;

void main() {
    screen = (corner + shift) * vec2(16.0 / 9.0, -1.0);
    gl_Position = vec4(corner, 0.0, 1.0);
}
