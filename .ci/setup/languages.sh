# The tests run the real test runners of JavaScript, TypeScript, Go, Rust and Java.
command -v go >/dev/null || packages+=(golang-go)
command -v cargo >/dev/null || packages+=(cargo)
command -v javac >/dev/null || packages+=(default-jdk-headless)
[ -e /usr/share/java/junit-platform-console.jar ] || packages+=(junit5)
[ -e /usr/share/java/org.jacoco.core.jar ] || packages+=(libjacoco-java libargs4j-java)
start "npm (test runners)" from_npm javascript \
    jest@30 vitest@4 mocha@11 chai@4 typescript@5 ts-jest@29 tsx@4 @types/jest@30 @types/node@20 \
    vue@3 @vitejs/plugin-vue@6 svelte@5 @sveltejs/vite-plugin-svelte@7 \
    jsdom@26 jest-environment-jsdom@30 react@19 react-dom@19 @testing-library/react@16 \
    @testing-library/dom@10 eslint@9 pnpm@9 yarn@1

# The oldest and the newest supported release of each runner, where the above is not that one.
bun=@oven/bun-$(uname | tr DL dl)-$(uname -m | sed 's/x86_64/x64/; s/arm64/aarch64/')
start "npm (oldest runners)" from_npm oldest jest@27 vitest@1 mocha@9 @playwright/test@1.50 "$bun@1.2"
start "npm (newest runners)" from_npm newest vitest@5 mocha@12 @playwright/test@1 "$bun@1"
[ -x "$tools/conda/node26/bin/node" ] ||
    start "conda (newest Node)" micromamba create --quiet --yes --prefix "$tools/conda/node26" --channel conda-forge nodejs=26
