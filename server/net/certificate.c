// A self-signed certificate, for a server that has been given none.
#include "server/disk/disk.h"
#include "server/net/tls.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>

// Apple's systems take no certificate that lasts over 825 days.
enum { DAY_S = 24 * 60 * 60, LIFE_DAYS = 800, RENEWAL_DAYS = 30, NAMES_SIZE = 4096 };

// Lists the names as OpenSSL takes them, and returns whether `existing` has them all.
static bool list_names(const char *hosts, X509 *existing, char names[NAMES_SIZE]) {
    char all[NAMES_SIZE / 4];
    char machine[HOST_NAME_MAX + 1] = "";
    (void)gethostname(machine, HOST_NAME_MAX);
    (void)snprintf(all, sizeof all, "localhost,127.0.0.1,::1,%s,%s", machine, hosts);
    bool covered = existing;
    size_t used = 0;
    for (char *rest = all, *name; (name = strsep(&rest, ", []")) && used < NAMES_SIZE;) {
        struct in6_addr address;
        bool numeric = inet_pton(AF_INET6, name, &address) == 1;
        if (!numeric)
            name[strcspn(name, ":")] = '\0';
        numeric |= inet_pton(AF_INET, name, &address) == 1;
        if (!*name)
            continue;
        // Another machine that shares the store has a name of its own, and need not be named.
        covered = covered && (strcmp(name, machine) == 0 ||
                              (numeric ? X509_check_ip_asc(existing, name, 0)
                                       : X509_check_host(existing, name, 0, 0, NULL)) == 1);
        used += snprintf(names + used, NAMES_SIZE - used, "%s%s:%s", used ? "," : "",
                         numeric ? "IP" : "DNS", name);
    }
    return covered;
}

static bool extend(X509 *certificate, int kind, const char *value) {
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool fill(X509 *certificate, EVP_PKEY *key, const char *names) {
    X509_NAME *subject = X509_get_subject_name(certificate);
    uint64_t serial = 0;
    return RAND_bytes((unsigned char *)&serial, sizeof serial) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
           X509_set_version(certificate, X509_VERSION_3) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)LIFE_DAYS * DAY_S) &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)"voxwire", -1,
                                      -1, 0) &&
           X509_set_issuer_name(certificate, subject) && X509_set_pubkey(certificate, key) &&
           extend(certificate, NID_subject_alt_name, names) &&
           extend(certificate, NID_ext_key_usage, "serverAuth") &&
           X509_sign(certificate, key, EVP_sha256());
}

static vw_status create(const char *path, const char *names) {
    char draft[PATH_MAX];
    VW_TRY(vw_path(draft, "%s.%d", path, getpid()));
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *text = BIO_new(BIO_s_mem());
    bool made = key && certificate && text && fill(certificate, key, names) &&
                PEM_write_bio_X509(text, certificate) &&
                PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL);
    char *bytes = NULL;
    size_t size = made ? BIO_get_mem_data(text, &bytes) : 0;
    unlink(draft);
    vw_status status = made ? vw_disk_save(draft, bytes, size, true)
                            : vw_tls_failure(VW_INVALID, "cannot make a certificate");
    if (!VW_FAILED(status) && rename(draft, path) != 0)
        status = vw_fail_errno("cannot write %s", path);
    BIO_free(text);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return status;
}

vw_status vw_provide_certificate(const char *path, const char *hosts) {
    FILE *file = fopen(path, "re");
    X509 *existing = file ? PEM_read_X509(file, NULL, NULL, NULL) : NULL;
    if (file)
        (void)fclose(file);
    char names[NAMES_SIZE];
    time_t soon = time(NULL) + (time_t)RENEWAL_DAYS * DAY_S;
    bool fit = list_names(hosts, existing, names) &&
               X509_cmp_time(X509_get0_notAfter(existing), &soon) > 0;
    X509_free(existing);
    return fit ? vw_ok() : create(path, names);
}
