FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-X main.version=$VERSION" -o /image/borescope ./cmd/borescope \
 && scripts/dist-notices >/image/THIRD-PARTY-NOTICES \
 && cp LICENSE /image/ \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/data /image/tmp

# Any user can write to /data: the server runs as one with no privileges, and the agent as a root with few.
FROM scratch
COPY --from=build /image/ /
ENV BORESCOPE_DATA=/data XDG_CACHE_HOME=/data/cache
VOLUME /data
EXPOSE 7070
ENTRYPOINT ["/borescope"]
