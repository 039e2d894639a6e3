#include "server/panorama/sample.h"

#include "gpu/cpu/parallel.h"
#include "gpu/image.h"
#include "gpu/sphere.h"
#include "protocol/portable.h"
#include "server/disk/disk.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 3072, HEIGHT = 1536, GRID_DEG = 15, LABEL_DEG = 30 };
enum { COLUMNS = 360 / LABEL_DEG, ROWS = 180 / LABEL_DEG + 1, ADVANCE = 6 };

static const double RADIANS = M_PI / 180;
static const double PIXEL = 2 * M_PI / WIDTH;

// Each glyph is lines through points "xy" of a grid of 5 x 7, from the top left; a space lifts the
// pen.
static const char *const glyphs[128] = {
    ['0'] = "103041453616050110",
    ['1'] = "112026 1636",
    ['2'] = "01103041420646",
    ['3'] = "01103041423323 334445361605",
    ['5'] = "400002324345361605",
    ['6'] = "3010010516364544333303",
    ['8'] = "13020110304142331304051636454433",
    ['9'] = "1636454130100102131343",
    ['-'] = "1333",
    [','] = "2516",
    ['A'] = "062046 1434",
    ['B'] = "060030414233033344453606",
    ['C'] = "4130100105163645",
    ['D'] = "06002042442606",
    ['E'] = "40000646 0333",
    ['F'] = "400006 0333",
    ['G'] = "41301001051636454323",
    ['H'] = "0006 4046 0343",
    ['I'] = "1030 2026 1636",
    ['K'] = "0006 400346",
    ['L'] = "000646",
    ['N'] = "06004640",
    ['O'] = "103041453616050110",
    ['P'] = "06003041423303",
    ['R'] = "06003041423303 2346",
    ['T'] = "0040 2026",
    ['U'] = "000516364540",
    ['W'] = "0016223640",
};

typedef struct label {
    char text[16];
    double axes[3][3];
    double unit; // of the glyphs' grid, in the tangent plane
} label;

typedef struct canvas {
    label labels[ROWS][COLUMNS];
    uint8_t pixels[HEIGHT][WIDTH][3];
} canvas;

static void place_label(label *sign, int yaw_deg, int pitch_deg) {
    static const char *const sides[] = {"BACK", "LEFT", "FRONT", "RIGHT"};
    bool pole = abs(pitch_deg) == 90;
    const char *word = pole                                  ? (pitch_deg > 0 ? "UP" : "DOWN")
                       : pitch_deg == 0 && yaw_deg % 90 == 0 ? sides[(yaw_deg + 180) / 90]
                                                             : NULL;
    if (word)
        (void)snprintf(sign->text, sizeof sign->text, "%s", word);
    else
        (void)snprintf(sign->text, sizeof sign->text, "%d,%d", yaw_deg, pitch_deg);
    sign->unit = (word ? 0.8 : 0.25) * RADIANS;
    vw_viewport_axes(&(vw_viewport){.yaw_deg = pole ? 0 : yaw_deg, .pitch_deg = pitch_deg},
                     sign->axes);
}

static double distance_to_glyph(const char *points, double x, double y) {
    double least = INFINITY;
    for (; points && strlen(points) >= 4; points += points[2] == ' ' ? 3 : 2) {
        if (points[2] == ' ')
            continue;
        double from_x = x - (points[0] - '0'), from_y = y - (points[1] - '0');
        double along_x = points[2] - points[0], along_y = points[3] - points[1];
        double share =
            (from_x * along_x + from_y * along_y) / fmax(along_x * along_x + along_y * along_y, 1);
        share = VW_CLAMP(share, 0, 1);
        least = fmin(least, hypot(from_x - share * along_x, from_y - share * along_y));
    }
    return least;
}

static double coverage(double distance, double half_width) {
    return VW_CLAMP((half_width - distance) / PIXEL + 0.5, 0, 1);
}

// Returns whether the direction lies on the label's plate, which hides the grid.
static bool read_label(const label *sign, const double direction[3], double *ink) {
    double local[3];
    for (int i = 0; i < 3; i++)
        local[i] = direction[0] * sign->axes[i][0] + direction[1] * sign->axes[i][1] +
                   direction[2] * sign->axes[i][2];
    double width = (double)strlen(sign->text) * ADVANCE;
    double x = local[0] / local[2] / sign->unit + width / 2;
    double y = local[1] / local[2] / sign->unit + 3;
    if (x < -1 || x >= width + 1 || y < -2 || y > 8)
        return false;
    int index = (int)(VW_CLAMP(x, 0, width - 1) / ADVANCE);
    double distance = distance_to_glyph(glyphs[(int)sign->text[index]], x - index * ADVANCE - 1, y);
    *ink = coverage(distance * sign->unit, 0.45 * sign->unit);
    return true;
}

// The hue follows the yaw, and the sky is lighter than the ground.
static vw_status paint_row(void *context, size_t row) {
    canvas *sheet = context;
    double pitch = (0.5 - ((double)row + 0.5) / HEIGHT) * M_PI;
    double level = cos(pitch), height = sin(pitch);
    double to_parallel = fabs(remainder(pitch, GRID_DEG * RADIANS));
    const label *labels = sheet->labels[lround((pitch / RADIANS + 90) / LABEL_DEG)];
    for (int column = 0; column < WIDTH; column++) {
        double yaw = ((column + 0.5) / WIDTH - 0.5) * 2 * M_PI;
        double right = sin(yaw), ahead = cos(yaw);
        double to_meridian =
            fabs(yaw - GRID_DEG * RADIANS * rint(yaw / (GRID_DEG * RADIANS))) * level;
        double ink = 0;
        const label *nearest = &labels[lround((yaw / RADIANS + 180) / LABEL_DEG) % COLUMNS];
        if (!read_label(nearest, (double[]){right * level, -height, ahead * level}, &ink))
            ink = 0.5 * coverage(fmin(to_parallel, to_meridian), 0.08 * RADIANS);
        const double hues[3] = {ahead, 0.866 * right - 0.5 * ahead, -0.866 * right - 0.5 * ahead};
        for (int i = 0; i < 3; i++) {
            double paper = (pitch > 0 ? 115 : 80) + 30 * height + 45 * hues[i] * level;
            sheet->pixels[row][column][i] = (uint8_t)(paper + (255 - paper) * ink);
        }
    }
    return vw_ok();
}

static vw_status save(const canvas *sheet, const char *path) {
    vw_device *host = NULL;
    vw_queue *queue = NULL;
    vw_image_encoder *encoder = NULL;
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_device_open("cpu", &host));
    vw_status status = vw_queue_open(host, &queue);
    if (!VW_FAILED(status))
        status = vw_image_encoder_open(queue, &encoder);
    if (!VW_FAILED(status))
        status = vw_image_encode(
            encoder, &(vw_image){sheet->pixels[0][0], WIDTH, HEIGHT, VW_PNG, 0}, &bytes, &size);
    if (!VW_FAILED(status))
        status = vw_disk_save(path, bytes, size, false);
    free(bytes);
    vw_image_encoder_close(encoder);
    vw_queue_close(queue);
    vw_device_close(host);
    return status;
}

vw_status vw_write_labelled_sphere(const char *path) {
    canvas *sheet = malloc(sizeof *sheet);
    if (!sheet)
        return vw_no_memory();
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            place_label(&sheet->labels[row][column], column * LABEL_DEG - 180,
                        row * LABEL_DEG - 90);
    vw_status status = vw_parallel(HEIGHT, paint_row, sheet);
    if (!VW_FAILED(status))
        status = save(sheet, path);
    free(sheet);
    return status;
}
