/* Preloaded into a process and its children, it refuses every address but 127.0.0.1 and ::1, and every look-up of a
   name, and notes each in the file that REFUSED_LOG names. Unlike a patch in Python, it sees native libraries too. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int refused(const char *host) {
    if (!host || !strcmp(host, "127.0.0.1") || !strcmp(host, "::1") || !strcmp(host, "localhost")) return 0;
    FILE *log = fopen(getenv("REFUSED_LOG"), "a");
    fprintf(log, "%s\n", host);
    fclose(log);
    errno = ENETUNREACH;
    return 1;
}

static int refused_address(const struct sockaddr *to) {
    char host[INET6_ADDRSTRLEN];
    if (to && to->sa_family == AF_INET)
        return refused(inet_ntop(AF_INET, &((const struct sockaddr_in *)to)->sin_addr, host, sizeof host));
    if (to && to->sa_family == AF_INET6)
        return refused(inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)to)->sin6_addr, host, sizeof host));
    return 0;
}

int connect(int socket, const struct sockaddr *to, socklen_t length) {
    return refused_address(to) ? -1 : REAL(connect)(socket, to, length);
}

ssize_t sendto(int socket, const void *data, size_t size, int flags, const struct sockaddr *to, socklen_t length) {
    return refused_address(to) ? -1 : REAL(sendto)(socket, data, size, flags, to, length);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    struct in6_addr number;
    int numeric = name && (inet_pton(AF_INET, name, &number) || inet_pton(AF_INET6, name, &number));
    return !numeric && refused(name) ? EAI_NONAME : REAL(getaddrinfo)(name, service, hints, found);
}
