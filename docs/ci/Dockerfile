# From the repository's root: docker build -f docs/ci/Dockerfile -t registry.example.com/simrun .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# .git comes too, so that the reports name the commit.
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /simrun ./cmd/simrun

# The Job needs a shell, to send the report to a file.
FROM busybox:stable
COPY --from=build /simrun /usr/local/bin/simrun
USER 65534
WORKDIR /tmp
ENTRYPOINT ["simrun"]
