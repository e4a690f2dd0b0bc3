#!/usr/bin/env bash
# Installs the LiteLLM proxy from conda-forge into DIR. It then runs offline: CONFIG_FILE_PATH=FILE DIR/bin/litellm-proxy PORT
set -euo pipefail
prefix=${1:?usage: litellm.sh DIR, with DIR an absolute path}

micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge python=3.12 litellm=1.82.6 \
  apscheduler backoff boto3 cryptography email-validator fastapi orjson pyjwt python-multipart pyyaml rich uvicorn websockets

# conda-forge has no fastapi_sso. The proxy imports these names for its login page, which no test opens.
sso=$prefix/lib/python3.12/site-packages/fastapi_sso/sso
mkdir -p "$sso"
printf 'class %s: pass\n' 'DiscoveryDocument(dict)' OpenID >"$sso/base.py"
printf 'class %s: pass\n' MicrosoftSSO >"$sso/microsoft.py"

cat >"$prefix/bin/litellm-proxy" <<'SCRIPT'
#!/bin/sh
for data in MODEL_COST_MAP ANTHROPIC_BETA_HEADERS BLOG_POSTS POLICY_TEMPLATES; do export "LITELLM_LOCAL_$data=True"; done
export LITELLM_TELEMETRY=False
exec "$(dirname "$0")/python" -m uvicorn litellm.proxy.proxy_server:app --host 127.0.0.1 --port "$1"
SCRIPT
chmod +x "$prefix/bin/litellm-proxy"
