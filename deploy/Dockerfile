# The base has no shell and no program. It gives the certificate authorities that the clouds' APIs need.
FROM gcr.io/distroless/static-debian12:nonroot
COPY poolguard /poolguard
USER 65532:65532
ENTRYPOINT ["/poolguard"]
