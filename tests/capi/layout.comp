#version 450
layout(constant_id = 3) const uint RED = 0;
layout(set = 1, binding = 0) buffer Contents { float corners[6]; uint pixel; };

void main() {
    pixel = RED;
}
