#version 450
// Glazed pots before the mouth of a kiln, ray traced with one reflection. Each pixel picks its material from an array
// of textures, so the index is not uniform.
#ifdef VULKAN
#extension GL_EXT_nonuniform_qualifier : require
#else
#define nonuniformEXT(index) (index)
#endif

const int POTS = 7;
const int BRICK = 7, TILE = 8, FIRE = 9;

layout(std140, binding = 0) uniform Shelf {
    vec4 place[POTS]; // x, z, height, radius
    vec4 shape[POTS]; // the belly's height and spread, the neck's width, the lip's flare
    int count;
    float samples;
};
// The colour, and in alpha the gloss. The first seven are the pots' glazes.
layout(binding = 1) uniform sampler2D materials[10];

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 color;

const float PI = 3.14159265, WALL = 2.6, THICKNESS = 0.022, FAR = 40.0;
const vec3 WINDOW = vec3(-0.62, 0.6, -0.505), FLAME = vec3(0.0, 1.0, 2.45);

// A pot's radius at a height, and how fast it changes.
vec2 profile(vec4 at, vec4 form, float y) {
    float t = y / at.z, from_belly = (t - form.x) / form.y;
    float belly = (1.0 - form.z) * exp(-from_belly * from_belly), lip = form.w * exp(9.0 * (t - 1.0));
    return at.w * vec2(form.z + belly + lip, (9.0 * lip - 2.0 * from_belly / form.y * belly) / at.z);
}

// From the nearest point in the middle of the pot's wall to `p`: outwards, and upwards.
vec2 from_wall(vec4 at, vec4 form, vec3 p) {
    float y = clamp(p.y, 0.0, at.z);
    vec2 radius = profile(at, form, y);
    vec2 across = vec2(1.0, -radius.y) / (1.0 + radius.y * radius.y);
    return (length(p.xz - at.xy) - radius.x) * across + vec2(0.0, p.y - y);
}

// How far the ray goes before it meets a pot, if that is less than `nearest`.
float trace_pot(vec4 at, vec4 form, vec3 origin, vec3 ray, float nearest) {
    vec2 offset = origin.xz - at.xy;
    float bound = at.w * 1.05 + THICKNESS, a = dot(ray.xz, ray.xz), b = dot(offset, ray.xz);
    float reach = b * b - a * (dot(offset, offset) - bound * bound);
    if (reach <= 0.0) return FAR;
    float end = min(nearest, (sqrt(reach) - b) / a), t = max(0.03, (-sqrt(reach) - b) / a);
    for (int i = 0; i < 64 && t < end; i++) {
        float gap = length(from_wall(at, form, origin + t * ray)) - THICKNESS;
        if (gap < 0.001) return t;
        t += 0.8 * gap;
    }
    return FAR;
}

// How much light from `towards` passes the pots. Each is a solid of revolution, so one radius decides.
float shadow(vec3 p, vec3 towards, int self, float softness) {
    float light = 1.0;
    for (int i = 0; i < count; i++) {
        float t = dot(place[i].xy - p.xz, towards.xz) / dot(towards.xz, towards.xz);
        vec3 closest = p + max(t, 0.0) * towards;
        float y = clamp(closest.y, 0.0, place[i].z);
        float aside = length(closest.xz - place[i].xy) - profile(place[i], shape[i], y).x;
        float blur = 0.02 + softness * max(t, 0.0);
        light *= i == self ? 1.0 : smoothstep(-blur, blur, max(aside, closest.y - place[i].z));
    }
    return light;
}

// The distance to the edge of the kiln's mouth, which is negative inside it.
float arch(vec2 p) {
    return length(vec2(p.x, max(p.y - 0.75, 0.0))) - 1.35;
}

// What a ray sees when it leaves the scene: a dim room with a window of four panes.
vec3 room(vec3 ray) {
    vec2 pane = abs(vec2(dot(ray, vec3(0.632, 0.0, -0.775)), dot(ray, vec3(0.465, 0.8, 0.379))));
    vec2 inside = smoothstep(0.008, 0.025, pane) * (1.0 - smoothstep(0.2, 0.24, pane));
    return vec3(0.07, 0.08, 0.11) * (0.6 + ray.y) + vec3(13.0, 14.0, 16.0) * inside.x * inside.y * step(0.0, dot(ray, WINDOW));
}

void main() {
    vec3 origin = vec3(0.0, 1.75, -6.2), forward = normalize(vec3(0.0, -0.125, 1.0));
    vec3 ray = normalize(3.3 * forward + vec3(screen.x, screen.y * forward.z, -screen.y * forward.y));
    vec3 total = vec3(0.0);
    float weight = 1.0;

    for (int bounce = 0; bounce < 2; bounce++) {
        float to_floor = ray.y < 0.0 ? -origin.y / ray.y : FAR, to_wall = ray.z > 0.0 ? (WALL - origin.z) / ray.z : FAR;
        float nearest = min(FAR, min(to_floor, to_wall));
        int material = to_floor < to_wall ? TILE : BRICK;
        for (int i = 0; i < count; i++) {
            float t = trace_pot(place[i], shape[i], origin, ray, nearest);
            if (t < nearest) {
                nearest = t;
                material = i;
            }
        }
        if (nearest >= FAR) {
            total += weight * room(ray);
            break;
        }

        vec3 p = origin + nearest * ray, normal = vec3(0.0, 1.0, 0.0);
        vec2 uv = vec2(p.x + p.z, p.x - p.z) * 0.45;
        float open = 1.0, edge = arch(p.xy);
        if (material < POTS) {
            vec2 outwards = normalize(p.xz - place[material].xy);
            vec2 side = normalize(from_wall(place[material], shape[material], p));
            normal = vec3(side.x * outwards.x, side.y, side.x * outwards.y);
            uv = vec2(atan(outwards.x, -outwards.y) / PI, clamp(1.0 - p.y / place[material].z, 0.01, 0.99));
            open = (0.35 + 0.65 * smoothstep(0.0, 0.45, p.y)) * (side.x < 0.0 ? 1.0 - 0.8 * uv.y : 1.0);
        } else if (material == BRICK) {
            normal = vec3(0.0, 0.0, -1.0);
            uv = p.xy * vec2(0.8, 1.1);
            if (edge < 0.0) {
                material = FIRE;
                uv = vec2(0.5 + p.x / 2.8, 0.99 - p.y / 2.15);
            } else if (edge < 0.45) {
                uv = vec2(0.02 + edge * 1.03, p.y < 0.75 ? p.y : 0.75 + 1.45 * atan(p.y - 0.75, abs(p.x)));
                uv.x += 0.25 * mod(floor(uv.y * 4.0), 2.0);
            }
            open = 0.45;
        } else {
            for (int i = 0; i < count; i++) open *= smoothstep(0.1, 1.35, length(p.xz - place[i].xy) / place[i].w);
        }
        vec4 surface = textureLod(materials[nonuniformEXT(material)], uv, 0.0);
        vec3 albedo = surface.rgb * surface.rgb;
        if (material == FIRE) {
            total += weight * albedo * (1.0 + 9.0 * surface.a) * smoothstep(0.02, -0.12, edge);
            break;
        }

        vec3 to_flame = FLAME - p;
        float squared = dot(to_flame, to_flame);
        to_flame *= inversesqrt(squared);
        float daylight = max(dot(normal, WINDOW), 0.0) * shadow(p, WINDOW, material, 0.14);
        float firelight = max(dot(normal, to_flame) + 0.2, 0.0) * shadow(p, to_flame, material, 0.25) * 26.0 / (1.0 + squared);
        if (material == BRICK) firelight = 3.2 * exp(-1.7 * edge);
        vec3 light = vec3(1.5, 1.55, 1.7) * daylight * (1.0 - 0.85 * smoothstep(0.3, 2.6, p.z));
        light += vec3(1.0, 0.4, 0.1) * firelight + vec3(0.2, 0.22, 0.3) * open;

        float mirror = surface.a * (0.06 + 0.7 * pow(1.0 - abs(dot(normal, ray)), 4.0));
        total += weight * (1.0 - mirror) * albedo * light * mix(open, 1.0, 0.6);
        weight *= mirror;
        if (weight < 0.004) break;
        origin = p;
        ray = reflect(ray, normal);
    }

    total *= 1.0 - 0.15 * dot(screen, screen);
    vec3 toned = total * (2.51 * total + 0.03) / (total * (2.43 * total + 0.59) + 0.14);
    color = vec4(pow(clamp(toned, 1e-5, 1.0), vec3(1.0 / 2.2)), 1.0) / samples;
}
