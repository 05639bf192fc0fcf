# The official nginx image, with Agent Guard.  UNTESTED: this file has never been
# built by a Docker engine.  The script and the make target that it runs are tested.
#
#     docker build --build-arg NGINX_TAG=stable -t nginx-agent-guard .
#
# NGINX_TAG is any tag of that image that is based on Debian, from 1.22.

ARG NGINX_TAG=stable

FROM nginx:${NGINX_TAG} AS build

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl gcc libc6-dev \
        make pkg-config libcurl4-openssl-dev libhiredis-dev libjansson-dev \
        libpcre2-dev libsodium-dev libssl-dev zlib1g-dev

WORKDIR /src
COPY . .
RUN scripts/build-for-nginx && make install DESTDIR=/staged


FROM nginx:${NGINX_TAG}

# The image has the other libraries, for its own curl and nginx.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl libjansson4 \
        libsodium23 \
 && rm -rf /var/lib/apt/lists/*

COPY --from=build /staged/ /

RUN sed -i '1i load_module modules/ngx_http_agent_guard_module.so;' /etc/nginx/nginx.conf \
 && nginx -t && agent-guard --version

# The log's key is made here on first use.  No image may contain one.
VOLUME /var/lib/nginx/agent-guard
