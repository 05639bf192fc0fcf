/*
 * sodium_verify COUNT LENGTH
 *
 * Reads an Ed25519 public key, then COUNT times a signature and a message of
 * LENGTH bytes.  Prints the microseconds of CPU that verifying them all took.
 */

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>


static void
check(int condition, const char *problem)
{
    if (!condition) {
        (void) fprintf(stderr, "sodium_verify: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}


int
main(int argc, char **argv)
{
    unsigned char key[crypto_sign_PUBLICKEYBYTES];

    check(argc == 3, "needs COUNT and LENGTH");
    check(sodium_init() >= 0, "libsodium did not start");

    size_t count = strtoul(argv[1], NULL, 10);
    size_t length = strtoul(argv[2], NULL, 10);
    size_t size = crypto_sign_BYTES + length;

    unsigned char *records = calloc(count, size);

    check(records != NULL, "no memory");
    check(fread(key, sizeof(key), 1, stdin) == 1
              && fread(records, size, count, stdin) == count,
          "the input is cut short");

    clock_t start = clock();

    for (size_t i = 0; i < count; i++) {
        const unsigned char *signature = records + i * size;
        const unsigned char *message = signature + crypto_sign_BYTES;

        check(crypto_sign_verify_detached(signature, message, length, key) == 0,
              "a signature is wrong");
    }

    printf("%.0f\n", (double) (clock() - start) * 1e6 / CLOCKS_PER_SEC);
    free(records);

    return EXIT_SUCCESS;
}
