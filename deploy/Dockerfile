# Build from the repository's root:
#   docker build -f deploy/Dockerfile -t incrd:local .
# A node without INCRD_JOIN starts only on a volume that has been founded, once:
#   docker run --rm -v incrd:/var/lib/incrd incrd:local init --data /var/lib/incrd/data

# Go cross-compiles, so building for another platform needs no emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/incrd ./cmd/incrd \
    && mkdir -p /out/volume/data && chmod 700 /out/volume/data

FROM scratch
# For clients that verify a public certificate.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/incrd /usr/local/bin/incrd
# A new named volume takes its owner from the image.
COPY --from=build --chown=65532:65532 /out/volume /var/lib/incrd

# The data is one level down because a volume's root may belong to root and
# hold lost+found. INCRD_ADVERTISE has no default: only the operator knows it.
ENV PATH=/usr/local/bin \
    INCRD_DATA=/var/lib/incrd/data \
    INCRD_LISTEN=0.0.0.0:6379
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
VOLUME /var/lib/incrd
EXPOSE 6379 7379 8080
ENTRYPOINT ["incrd"]
CMD ["serve"]
