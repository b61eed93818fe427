# The tests run the real test runners of JavaScript, TypeScript, Go, Rust and Java.
command -v go >/dev/null || packages+=(golang-go)
command -v cargo >/dev/null || packages+=(cargo)
command -v javac >/dev/null || packages+=(default-jdk-headless)
[ -e /usr/share/java/junit-platform-console.jar ] || packages+=(junit5)
[ -e /usr/share/java/org.jacoco.core.jar ] || packages+=(libjacoco-java libargs4j-java)
start "npm (test runners)" from_npm javascript \
    jest@30 vitest@4 mocha@11 chai@4 typescript@5 ts-jest@29 tsx@4 @types/jest@30 @types/node@20 \
    jsdom@26 jest-environment-jsdom@30 react@19 react-dom@19 @testing-library/react@16 \
    @testing-library/dom@10 eslint@9 pnpm@9 yarn@1
