FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /borescope ./cmd/borescope

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /borescope /borescope
ENV BORESCOPE_DATA=/data
VOLUME /data
EXPOSE 7070
ENTRYPOINT ["/borescope"]
