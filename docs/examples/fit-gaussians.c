// Fits 2D Gaussians to an image through libsd: fit-gaussians.slang gives the gradients, and Adam follows them.
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sd.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

// The fields of a Gaussian, in the shader's order. Its shape is a triangular matrix that takes it to the unit one.
enum { X, Y, SHAPE_XX, SHAPE_XY, SHAPE_YY, LOGIT_OPACITY, RED, GREEN, BLUE, FIELDS };
enum { CHANNELS = 3, GROUP_WIDTH = 16, GROUP_HEIGHT = 4, MAX_SIDE = 4096, MAX_NUMBER = 1000000 };

static const char usage[] = "usage: fit-gaussians [OPTION]... SHADER OUTPUT.png\n"
                            "  --device NAME  cpu (default), vulkan, cuda, webgpu or interp\n"
                            "  --image FILE   the image to fit; by default a landscape that the program draws\n"
                            "  --size N       the height of that landscape (160)\n"
                            "  --count N      Gaussians (400)\n"
                            "  --steps N      steps of gradient descent (600)\n";

typedef struct {
    const char *device, *image, *shader, *output;
    uint32_t size, count, steps;
} Options;

typedef struct {
    uint32_t width, height;
    float *colors;
} Image;

static _Noreturn void quit(int status, const char *message, const char *detail) {
    fprintf(stderr, "%s%s%s", message, detail, *detail ? "\n" : "");
    exit(status);
}

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        quit(1, "out of memory\n", "");
    return memory;
}

// ---- Images ----

static size_t value_count(Image image) { return (size_t)image.width * image.height * CHANNELS; }

static Image new_image(uint32_t width, uint32_t height) {
    return (Image){width, height, zeroed((size_t)width * height * CHANNELS, sizeof(float))};
}

static void paint(float *color, float coverage, float red, float green, float blue) {
    const float paints[CHANNELS] = {red, green, blue};
    for (int c = 0; c < CHANNELS; c++)
        color[c] += fminf(fmaxf(coverage, 0), 1) * (paints[c] - color[c]);
}

// A sun setting behind three ridges, mirrored in a lake. The image is 1 high.
static void paint_landscape(float *color, float x, float y) {
    const float shore = 0.68F, sharpness = 150;
    float depth = y - shore;
    if (depth > 0) {
        x += 0.06F * depth * sinf(110 * y);
        y = shore - 1.6F * depth;
    }
    float from_sun = hypotf(x - 0.92F, y - 0.3F);
    paint(color, 1, 0.16F, 0.18F, 0.45F);
    paint(color, y / 0.5F, 1, 0.55F, 0.35F);
    paint(color, 0.8F * expf(-6 * from_sun), 1, 0.85F, 0.5F);
    paint(color, sharpness * (0.11F - from_sun), 1, 0.96F, 0.8F);
    for (int i = 0; i < 3; i++) {
        float near = (float)i, phase = (4 + 1.5F * near) * x + 2.3F * near;
        float ridge = 0.3F + 0.13F * near + (0.16F - 0.035F * near) * fabsf(sinf(phase)) + 0.012F * sinf(5 * phase);
        paint(color, sharpness * (y - ridge), 0.55F - 0.22F * near, 0.3F - 0.1F * near, 0.46F - 0.12F * near);
    }
    paint(color, depth > 0 ? 0.35F : 0, 0.1F, 0.3F, 0.5F);
}

static Image draw_landscape(uint32_t height) {
    Image image = new_image(height * 3 / 2, height);
    float *color = image.colors;
    for (uint32_t y = 0; y < image.height; y++)
        for (uint32_t x = 0; x < image.width; x++, color += CHANNELS)
            paint_landscape(color, ((float)x + 0.5F) / (float)height, ((float)y + 0.5F) / (float)height);
    return image;
}

static Image load_image(const char *path) {
    int width = 0, height = 0, channels = 0;
    unsigned char *bytes = stbi_load(path, &width, &height, &channels, CHANNELS);
    if (!bytes)
        quit(1, "cannot read the image: ", stbi_failure_reason());
    Image image = new_image(width, height);
    for (size_t i = 0; i < value_count(image); i++)
        image.colors[i] = (float)bytes[i] / 255;
    stbi_image_free(bytes);
    return image;
}

static void save_side_by_side(const char *path, const Image *panels, uint32_t count) {
    size_t row = (size_t)panels->width * CHANNELS;
    unsigned char *bytes = zeroed(value_count(*panels), count), *next = bytes;
    for (size_t y = 0; y < panels->height; y++)
        for (uint32_t panel = 0; panel < count; panel++)
            for (size_t i = 0; i < row; i++)
                *next++ = (unsigned char)lrintf(255 * fminf(fmaxf(panels[panel].colors[y * row + i], 0), 1));
    if (!stbi_write_png(path, (int)(panels->width * count), (int)panels->height, CHANNELS, bytes, 0))
        quit(1, "cannot write ", path);
    free(bytes);
}

static double peak_signal_to_noise(Image a, Image b) {
    double sum = 0;
    for (size_t i = 0; i < value_count(a); i++)
        sum += pow(a.colors[i] - b.colors[i], 2);
    return -10 * log10(sum / (double)value_count(a));
}

// ---- Fitting ----

// Round blobs at evenly scattered points, each with the colour that the target has there.
static float *first_guess(Image target, uint32_t count) {
    float *gaussians = zeroed(count, FIELDS * sizeof(float));
    double longer_side = fmax(target.width, target.height);
    for (uint32_t i = 0; i < count; i++) {
        float *g = gaussians + (size_t)i * FIELDS;
        double x = fmod(0.5 + 0.7548776662 * i, 1) * target.width, y = fmod(0.5 + 0.5698402910 * i, 1) * target.height;
        g[X] = (float)(x / longer_side);
        g[Y] = (float)(y / longer_side);
        g[SHAPE_XX] = g[SHAPE_YY] = (float)(2.5 * longer_side / sqrt((double)target.width * target.height / count));
        g[LOGIT_OPACITY] = 1;
        memcpy(g + RED, target.colors + ((size_t)y * target.width + (size_t)x) * CHANNELS, CHANNELS * sizeof(float));
    }
    return gaussians;
}

typedef struct {
    float mean, square;
} Moments;

static void adam_step(float *values, const float *gradients, Moments *moments, size_t count, uint32_t step,
                      float pace) {
    static const float rates[FIELDS] = {0.002F, 0.002F, 2, 2, 2, 0.1F, 0.01F, 0.01F, 0.01F};
    float mean_bias = 1 - powf(0.9F, (float)step), square_bias = 1 - powf(0.99F, (float)step);
    for (size_t i = 0; i < count; i++) {
        Moments *m = &moments[i];
        m->mean += 0.1F * (gradients[i] - m->mean);
        m->square += 0.01F * (gradients[i] * gradients[i] - m->square);
        values[i] -= pace * rates[i % FIELDS] * m->mean / mean_bias / (sqrtf(m->square / square_bias) + 1e-8F);
    }
}

static void check(SdProgram *program, bool succeeded) {
    if (!succeeded)
        quit(1, sd_diagnostics(program), "");
}

static void fit(Options *options, Image target) {
    SdProgram *program = sd_create();
    check(program, sd_load(program, &(SdSource){.path = options->shader}));
    SdKernel *kernel = sd_kernel_create(program, "differentiate", options->device);
    check(program, kernel != NULL);

    size_t values = (size_t)options->count * FIELDS, image_bytes = value_count(target) * sizeof(float);
    float *gaussians = first_guess(target, options->count), *gradients = zeroed(values, sizeof(float));
    Moments *moments = zeroed(values, sizeof(Moments));
    Image start = new_image(target.width, target.height), picture = new_image(target.width, target.height);
    check(program, sd_kernel_bind(kernel, "width", &target.width, sizeof target.width) &&
                       sd_kernel_bind(kernel, "height", &target.height, sizeof target.height) &&
                       sd_kernel_bind(kernel, "count", &options->count, sizeof options->count) &&
                       sd_kernel_bind(kernel, "target", target.colors, image_bytes) &&
                       sd_kernel_bind(kernel, "picture", picture.colors, image_bytes) &&
                       sd_kernel_bind(kernel, "gaussians", gaussians, values * sizeof(float)) &&
                       sd_kernel_bind(kernel, "gradients", gradients, values * sizeof(float)));

    uint32_t columns = (target.width + GROUP_WIDTH - 1) / GROUP_WIDTH;
    uint32_t rows = (target.height + GROUP_HEIGHT - 1) / GROUP_HEIGHT;
    for (uint32_t step = 1; step <= options->steps; step++) {
        memset(gradients, 0, values * sizeof(float));
        check(program, sd_kernel_run(kernel, columns, rows, 1));
        if (step == 1)
            memcpy(start.colors, picture.colors, image_bytes);
        adam_step(gaussians, gradients, moments, values, step, powf(0.1F, (float)step / (float)options->steps));
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\rstep %u of %u: %.1f dB %s", step, options->steps, peak_signal_to_noise(picture, target),
                    step == options->steps ? "\n" : "");
    }
    save_side_by_side(options->output, (Image[]){start, picture, target}, 3);
    printf("PSNR went from %.1f dB to %.1f dB in %u steps\n", peak_signal_to_noise(start, target),
           peak_signal_to_noise(picture, target), options->steps);

    free(picture.colors);
    free(start.colors);
    free(moments);
    free(gradients);
    free(gaussians);
    sd_kernel_destroy(kernel);
    sd_destroy(program);
}

static uint32_t number(const char *text, uint32_t most) {
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most)
        quit(2, "not a whole number in range: ", text);
    return (uint32_t)value;
}

int main(int argc, char **argv) {
    static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                          {"image", required_argument, NULL, 'i'},
                                          {"size", required_argument, NULL, 'z'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"steps", required_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    Options options = {.device = "cpu", .size = 160, .count = 400, .steps = 600};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'd': options.device = optarg; break;
        case 'i': options.image = optarg; break;
        case 'z': options.size = number(optarg, MAX_SIDE); break;
        case 'c': options.count = number(optarg, MAX_NUMBER); break;
        case 's': options.steps = number(optarg, MAX_NUMBER); break;
        case 'h': fputs(usage, stdout); return 0;
        default: quit(2, usage, "");
        }
    }
    if (argc - optind != 2)
        quit(2, usage, "");
    options.shader = argv[optind];
    options.output = argv[optind + 1];
    Image target = options.image ? load_image(options.image) : draw_landscape(options.size);
    fit(&options, target);
    free(target.colors);
    return 0;
}
