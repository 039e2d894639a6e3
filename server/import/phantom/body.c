#include "server/import/phantom/body.h"

#include "protocol/portable.h"

#include <math.h>

// A place and a radius.
typedef struct knot {
    float x, y, z, r;
} knot;

static const float ROUND[3] = {1, 1, 1};

static void rod(vw_body *body, vw_tissue tissue, knot a, knot b, const float stretch[3]) {
    if (body->count < VW_MOST_SOLIDS)
        body->solids[body->count++] = (vw_solid){tissue,
                                                 {{a.x, a.y, a.z}, {b.x, b.y, b.z}},
                                                 {a.r, b.r},
                                                 {stretch[0], stretch[1], stretch[2]}};
}

static void egg(vw_body *body, vw_tissue tissue, float x, float y, float z, float rx, float ry,
                float rz) {
    float r = fminf(rx, fminf(ry, rz));
    rod(body, tissue, (knot){x, y, z, r}, (knot){x, y, z, r}, (float[]){rx / r, ry / r, rz / r});
}

// Catmull-Rom, between b and c.
static float spline(float a, float b, float c, float d, float t) {
    return b + 0.5F * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

// A smooth tube through the knots. A `side` of -1 mirrors it to the right.
static void tube(vw_body *body, vw_tissue tissue, float side, const float stretch[3],
                 const knot *knots, size_t count) {
    enum { STEPS = 5 };
    knot last = {side * knots[0].x, knots[0].y, knots[0].z, knots[0].r};
    for (size_t i = 0; i + 1 < count; i++) {
        knot a = knots[i ? i - 1 : 0];
        knot b = knots[i];
        knot c = knots[i + 1];
        knot d = knots[VW_MIN(i + 2, count - 1)];
        for (int step = 1; step <= STEPS; step++) {
            float t = (float)step / STEPS;
            knot next = {side * spline(a.x, b.x, c.x, d.x, t), spline(a.y, b.y, c.y, d.y, t),
                         spline(a.z, b.z, c.z, d.z, t), spline(a.r, b.r, c.r, d.r, t)};
            rod(body, tissue, last, next, stretch);
            last = next;
        }
    }
}

#define SHAPED_TUBE(tissue, side, stretch, ...) \
    tube(body, tissue, side, stretch, (knot[]){__VA_ARGS__}, VW_COUNT(((knot[]){__VA_ARGS__})))
#define TUBE(tissue, side, ...) SHAPED_TUBE(tissue, side, ROUND, __VA_ARGS__)

// From -1 to 1.
static float chance(vw_body *body) {
    body->random = body->random * 1664525U + 1013904223U;
    return (float)(body->random >> 8) / (1 << 23) - 1;
}

// A vessel that goes from `from` by `reach`, and forks `forks` times more.
static void branch(vw_body *body, vw_tissue tissue, knot from, const float reach[3], int forks) {
    knot to = {from.x + reach[0], from.y + reach[1], from.z + reach[2], from.r * 0.84F};
    float length = sqrtf(reach[0] * reach[0] + reach[1] * reach[1] + reach[2] * reach[2]);
    float swerve[3];
    for (int i = 0; i < 3; i++)
        swerve[i] = 0.55F * length * chance(body);
    knot middle = {(from.x + to.x) / 2 + swerve[1] / 7, (from.y + to.y) / 2 + swerve[2] / 7,
                   (from.z + to.z) / 2 + swerve[0] / 7, from.r * 0.92F};
    rod(body, tissue, from, middle, ROUND);
    rod(body, tissue, middle, to, ROUND);
    to.r *= 0.9F;
    for (int sign = -1; forks > 0 && sign <= 1; sign += 2) {
        float next[3];
        for (int i = 0; i < 3; i++)
            next[i] = 0.68F * (reach[i] + (float)sign * swerve[i]);
        branch(body, tissue, to, next, forks - 1);
    }
}

static void add_flesh(vw_body *body) {
    rod(body, VW_TORSO, (knot){0, 2, 40, 113}, (knot){0, 0, -330, 98}, (float[]){1.3F, 1, 1.05F});
    rod(body, VW_TORSO, (knot){0, 32, 140, 62}, (knot){0, 20, 240, 52}, ROUND);
    rod(body, VW_CAVITY, (knot){0, -20, -30, 84}, (knot){0, -20, -260, 82}, (float[]){1.3F, 1, 1});
    for (int sign = -1; sign <= 1; sign += 2) {
        float side = (float)sign;
        rod(body, VW_TORSO, (knot){side * 30, 28, 130, 46}, (knot){side * 144, 20, 118, 41}, ROUND);
        rod(body, VW_TORSO, (knot){side * 150, 20, 108, 34}, (knot){side * 163, 24, 34, 23}, ROUND);
        egg(body, VW_TORSO, side * 70, 44, 92, 66, 62, 76);
        egg(body, VW_TORSO, side * 52, -22, 104, 66, 46, 48);
        TUBE(VW_MUSCLE, side, {42, 40, -60, 8}, {40, 26, -130, 17}, {48, 16, -215, 21});
    }
}

// The middle of the vertebral bodies, which curves back in the chest and forward in the loins.
static float spine_y(float z) {
    return 36 + 17 * cosf((z - 45) / 68);
}

static void add_vertebra(vw_body *body, float z, float height, float radius) {
    static const float flat[3] = {1.15F, 0.92F, 0.22F};
    float y = spine_y(z);
    float half = height * 0.38F - radius * flat[2];
    rod(body, VW_BONE, (knot){0, y, z + half, radius}, (knot){0, y, z, radius * 0.88F}, flat);
    rod(body, VW_BONE, (knot){0, y, z - half, radius}, (knot){0, y, z, radius * 0.88F}, flat);
    egg(body, VW_CARTILAGE, 0, y, z - height / 2, radius * 1.1F, radius * 0.9F, 4);
    y += radius;
    for (int sign = -1; sign <= 1; sign += 2) {
        float side = (float)sign;
        SHAPED_TUBE(VW_BONE, side, ((float[]){1, 1, 1.7F}), {9, y - 5, z + 2, 3.5F},
                    {11, y + 7, z + 1, 3.8F}, {0, y + 16, z - 3, 3.4F});
        rod(body, VW_BONE, (knot){side * 11, y + 7, z + 2, 4.5F},
            (knot){side * 31, y + 13, z + 3, 3.4F}, ROUND);
        rod(body, VW_BONE, (knot){side * 11, y + 9, z + height / 2, 3.2F},
            (knot){side * 10, y + 11, z - height / 2, 3.2F}, ROUND);
    }
    rod(body, VW_BONE, (knot){0, y + 16, z - 3, 3.2F}, (knot){0, y + 31, z - 12, 3.2F},
        (float[]){0.9F, 1, 1.7F});
}

// A rib runs round an ellipse from the spine, sinking as it goes. Cartilage takes it on to the
// front.
static void add_rib(vw_body *body, int number, float z, float side) {
    static const float widths[] = {58, 82, 98, 109, 116, 121, 124, 125, 124, 121, 116, 108};
    static const float fronts[] = {-26, -47, -63, -75, -83, -88, -89, -87, -83, -78, -72, -66};
    static const float turns[] = {2.6F, 2.68F, 2.68F, 2.64F, 2.58F, 2.5F,
                                  2.4F, 2.26F, 2.1F,  1.9F,  1.5F,  1.1F};
    static const float joints[] = {131, 105, 82, 60, 41, 25, 14, -18, -42, -68};
    enum { KNOTS = 8 };
    float back = spine_y(z) + 31;
    float middle = (back + fronts[number]) / 2;
    knot knots[KNOTS] = {{15, spine_y(z) + 9, z + 3, 3.6F}};
    for (int i = 1; i < KNOTS; i++) {
        float angle = 0.42F + (turns[number] - 0.42F) * (float)(i - 1) / (KNOTS - 2);
        knots[i] = (knot){widths[number] * sinf(angle), middle + (back - middle) * cosf(angle),
                          z + 6 - angle * (11 + 1.9F * (float)number),
                          number > 9 && i == KNOTS - 1 ? 2 : 3.4F};
    }
    tube(body, VW_BONE, side, (float[]){1, 1, 1.75F}, knots, KNOTS);
    if (number >= (int)VW_COUNT(joints))
        return;
    knot tip = knots[KNOTS - 1];
    knot joint = {number < 7 ? 12 : 36 + 22 * (float)(number - 7),
                  number < 7 ? fronts[number] - 3 : -85 + 8 * (float)(number - 7), joints[number],
                  3};
    SHAPED_TUBE(
        VW_CARTILAGE, side, ((float[]){1, 1, 1.5F}), tip,
        {(tip.x + joint.x) / 2, (tip.y + 2 * joint.y) / 3, (2 * tip.z + joint.z) / 3 - 3, 3.6F},
        joint);
}

static void add_shoulder(vw_body *body, float side) {
    TUBE(VW_BONE, side, {15, -27, 141, 8}, {48, -24, 146, 5.5F}, {92, 4, 150, 5},
         {134, 18, 149, 6});
    egg(body, VW_BONE, side * 149, 20, 121, 20, 20, 20);
    TUBE(VW_BONE, side, {154, 20, 110, 15}, {159, 21, 80, 10}, {162, 24, 32, 9});
    TUBE(VW_BONE, side, {58, 86, 118, 2.5F}, {104, 66, 132, 4.5F}, {134, 42, 143, 5},
         {141, 22, 147, 5});
    TUBE(VW_BONE, side, {126, 32, 120, 10}, {112, 60, 82, 5}, {84, 86, 26, 4});
    // The blade is a fan of thin rods from the socket.
    for (int i = 0; i <= 30; i++) {
        float t = (float)i / 30;
        SHAPED_TUBE(VW_BONE, side, ROUND, {124, 36, 120, 3.5F},
                    {94 + 12 * t, 69 + 2 * t, 130 - 56 * t, 2.4F},
                    {58 + 26 * t * t, 80 + 32 * t - 26 * t * t, 140 - 114 * t, 2.6F});
    }
}

static void add_skeleton(vw_body *body) {
    float z = 206;
    for (int i = 0; i < 19; i++) {
        float height = 16.5F + 0.85F * (float)i;
        add_vertebra(body, z, height, 11.5F + 0.58F * (float)i);
        rod(body, VW_CANAL, (knot){0, spine_y(z) + 18 + 0.58F * (float)i, z, 5.5F},
            (knot){0, spine_y(z - height) + 18.6F + 0.58F * (float)i, z - height, 5.5F}, ROUND);
        for (int sign = -1; i >= 3 && i < 15 && sign <= 1; sign += 2)
            add_rib(body, i - 3, z, (float)sign);
        z -= height + 0.4F;
    }
    SHAPED_TUBE(VW_BONE, 1, ((float[]){3, 1, 1}), {0, -31, 132, 7}, {0, -49, 107, 4.8F},
                {0, -68, 80, 4.6F}, {0, -85, 42, 5.4F}, {0, -92, 14, 3.6F}, {0, -91, -10, 1.8F});
    add_shoulder(body, 1);
    add_shoulder(body, -1);
}

static void add_lungs(vw_body *body) {
    static const float reaches[][3] = {{10, 2, 34},    {27, -16, 14}, {26, 20, 8},
                                       {24, -27, -12}, {28, 6, -28},  {10, 26, -28}};
    TUBE(VW_AIRWAY, 1, {0, -10, 215, 8}, {0, 0, 150, 8.5F}, {-2, 12, 84, 8.5F});
    for (int sign = -1; sign <= 1; sign += 2) {
        float side = (float)sign;
        SHAPED_TUBE(VW_LUNG, side, ((float[]){1, 1.42F, 1}), {36, 24, 122, 19}, {53, 12, 84, 38},
                    {65, 2, 36, 49}, {68, 2, -20, 50});
        TUBE(VW_AIRWAY, side, {2 * -side, 12, 84, 7}, {22, 15, 66, 6}, {42, 16, 54, 5});
        for (size_t i = 0; i < VW_COUNT(reaches); i++) {
            const float reach[] = {side * reaches[i][0], reaches[i][1], reaches[i][2]};
            branch(body, VW_LUNG_VESSEL, (knot){side * 40, 4, 54, 5}, reach, 5);
            branch(body, VW_AIRWAY, (knot){side * 42, 16, 54, 3.2F},
                   (float[]){reach[0] * 0.6F, reach[1] * 0.6F, reach[2] * 0.6F}, 1);
        }
    }
    egg(body, VW_LUNG_VESSEL, -78, 24, 78, 6, 6, 6); // a nodule in the right upper lobe
    egg(body, VW_DIAPHRAGM, -52, -12, -66, 66, 70, 62);
    egg(body, VW_DIAPHRAGM, 54, -10, -78, 62, 70, 58);
    rod(body, VW_DIAPHRAGM, (knot){0, 30, 130, 14}, (knot){0, 24, -40, 20}, (float[]){1, 2.2F, 1});
}

static void add_heart(vw_body *body) {
    rod(body, VW_HEART, (knot){2, -20, 26, 42}, (knot){48, -48, -6, 28}, ROUND);
    egg(body, VW_HEART, -22, -22, 18, 26, 30, 36);
    rod(body, VW_ARTERY, (knot){18, -16, 24, 25}, (knot){52, -46, -4, 16}, ROUND);
    egg(body, VW_ARTERY, 2, 4, 40, 28, 16, 18);
    rod(body, VW_VEIN, (knot){-22, -24, 18, 22}, (knot){16, -50, 2, 17}, ROUND);
    TUBE(VW_VEIN, 1, {10, -50, 12, 16}, {18, -40, 52, 13}, {16, -12, 70, 12}, {40, 4, 56, 8});
    TUBE(VW_VEIN, 1, {16, -12, 68, 10}, {-14, -2, 62, 9}, {-40, 4, 54, 7});
    TUBE(VW_VEIN, 1, {-26, -20, 30, 11}, {-28, -12, 90, 9}, {-24, -12, 128, 7}, {-30, -4, 215, 6});
    TUBE(VW_VEIN, 1, {-26, -12, 108, 6}, {4, -22, 122, 6}, {28, -10, 138, 6}, {32, -2, 215, 5.5F});
    TUBE(VW_VEIN, 1, {-22, -10, 10, 12}, {-22, 6, -60, 11}, {-19, -2, -140, 11},
         {-14, -6, -215, 10});
    TUBE(VW_ARTERY, 1, {8, -40, 48, 2.6F}, {34, -58, 34, 2.4F}, {52, -73, 4, 2},
         {68, -64, -20, 1.4F});
    TUBE(VW_ARTERY, 1, {-8, -38, 48, 2.6F}, {-22, -55, 28, 2.3F}, {-18, -54, -4, 2},
         {8, -44, -19, 1.4F});
}

static void add_arteries(vw_body *body) {
    TUBE(VW_ARTERY, 1, {10, -20, 30, 14}, {-7, -28, 66, 15}, {-2, -18, 100, 14}, {16, 12, 108, 13},
         {26, 38, 86, 12}, {24, 34, 20, 11.5F}, {12, 14, -60, 10.5F}, {7, -4, -130, 9},
         {4, -12, -176, 8.5F});
    for (int sign = -1; sign <= 1; sign += 2) {
        float side = (float)sign;
        TUBE(VW_ARTERY, side, {4 * side, -12, 106, 6}, {17, -8, 140, 4.2F}, {21, -2, 215, 3.8F});
        TUBE(VW_ARTERY, side, {10, side * 6, 112, 5}, {30, 0, 140, 4.5F}, {80, 0, 134, 4},
             {128, 6, 102, 3.6F}, {146, 14, 40, 3});
        TUBE(VW_ARTERY, side, {4 * side, -12, -176, 7}, {17, -12, -194, 6}, {30, -8, -220, 5.5F});
        TUBE(VW_ARTERY, side, {8 * side, 0, -112, 3.4F}, {30, 12, -116, 3}, {52, 28, -120, 2.8F});
        branch(body, VW_ARTERY, (knot){side * 52, 28, -120, 2.6F}, (float[]){side * 8, 4, 0}, 2);
    }
    TUBE(VW_ARTERY, 1, {10, 6, -78, 4}, {12, -18, -80, 3.5F}, {38, -6, -70, 3}, {58, 14, -80, 3},
         {84, 28, -68, 2.6F});
    branch(body, VW_ARTERY, (knot){12, -18, -80, 3.4F}, (float[]){-36, -4, 10}, 4);
    TUBE(VW_ARTERY, 1, {9, 2, -96, 4}, {8, -24, -106, 3.8F}, {6, -34, -130, 3.5F});
    for (int i = -1; i <= 1; i++)
        branch(body, VW_ARTERY, (knot){6, -34, -130, 3}, (float[]){(float)i * 22, -4, -20}, 3);
}

static void add_abdomen(vw_body *body) {
    egg(body, VW_LIVER, -54, -10, -64, 58, 62, 55);
    rod(body, VW_LIVER, (knot){-40, -34, -62, 36}, (knot){40, -50, -52, 14}, ROUND);
    egg(body, VW_LIVER, -80, -6, -100, 28, 44, 46);
    rod(body, VW_LIVER, (knot){80, 36, -56, 20}, (knot){96, 18, -92, 15}, ROUND); // the spleen
    TUBE(VW_BOWEL, 1, {48, -6, -52, 24}, {56, -34, -86, 24}, {24, -54, -108, 16},
         {-16, -46, -104, 10});
    TUBE(VW_BOWEL, 1, {-84, -14, -215, 17}, {-84, -24, -164, 16}, {-50, -54, -140, 14},
         {0, -62, -152, 13}, {58, -50, -134, 13}, {92, -14, -128, 13}, {90, 4, -170, 12},
         {84, 0, -215, 12});
    TUBE(VW_BOWEL, 1, {50, -24, -152, 9}, {56, -40, -172, 9}, {20, -54, -180, 9},
         {-44, -46, -172, 9}, {-48, -40, -194, 9}, {0, -50, -204, 9}, {52, -30, -198, 9});
    for (int sign = -1; sign <= 1; sign += 2) {
        float z = sign > 0 ? -116 : -128;
        TUBE(VW_KIDNEY, (float)sign, {52, 40, z + 30, 17}, {66, 36, z, 19}, {62, 28, z - 30, 17});
    }
}

void vw_build_body(vw_body *body) {
    add_flesh(body);
    add_skeleton(body);
    add_lungs(body);
    add_heart(body);
    add_arteries(body);
    add_abdomen(body);
}
