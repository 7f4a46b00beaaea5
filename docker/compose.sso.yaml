# Lets the web process reach the identity provider. The other CCQA_OIDC_ settings go in site.env.
services:
  web:
    networks: [outside]
    environment:
      CCQA_OIDC_CLIENT_SECRET_FILE: /run/secrets/oidc_client_secret
    secrets: [oidc_client_secret]

secrets:
  oidc_client_secret: {file: secrets/oidc_client_secret}
