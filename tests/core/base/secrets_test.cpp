#include "core/base/command_line.h"
#include "core/base/secrets.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <random>

// Every secret here is made up.
namespace kdbg {
namespace {

using Words = std::vector<std::string>;

/// Puts `value` in place of each `@@`.
Words filledIn(Words words, const std::string& value) {
    for (std::string& word : words) {
        for (std::size_t at = word.find("@@"); at != std::string::npos; at = word.find("@@", at + value.size())) {
            word.replace(at, 2, value);
        }
    }
    return words;
}

void checkRedacted(const Words& pattern, const std::string& secret) {
    const std::string line = joinCommandLine(filledIn(pattern, secret));
    INFO(line);
    Secrets found;
    const std::string redacted = withoutSecrets(line, &found);
    CHECK(splitCommandLine(redacted) == filledIn(pattern, "REDACTED"));
    CHECK(found == Secrets{secret});
    CHECK(withoutSecrets(redacted) == redacted);
}

} // namespace

TEST_CASE("a secret goes, whatever names it, and the rest of the command stays") {
    const Words pattern = GENERATE(values<Words>({
        {"train", "--token", "@@", "--steps", "3"},
        {"train", "--hf-token=@@", "--hub_token", "@@"},
        {"train", "-password", "@@", "--api-key", "@@", "--apiKey=@@", "--wandb-key", "@@", "--client-secret", "@@"},
        {"train", "logger.wandb.api_key=@@", "+db.password=@@", "lr=3"},
        {"env", "HF_TOKEN=@@", "AWS_SECRET_ACCESS_KEY=@@", "PGPASSWORD=@@", "DB_PASS=@@", "API_KEY_2=@@", "train"},
        {"docker", "run", "-e", "GITHUB_TOKEN=@@", "--env=NGC_API_KEY=@@", "image"},
        {"srun", "--export=ALL,HF_TOKEN=@@,N=3", "train"},
        {"train", "--db", "postgres://me:@@@db.example:5432/runs"},
        {"git", "clone", "https://@@@git.example/a/b@main"},
        {"train", "--data=https://data.example/a?x=1&access_token=@@&y=2"},
        {"curl", "-H", "Authorization: Bearer @@", "-H", "X-Api-Key: @@", "--header=Cookie: @@", "-u", "me:@@"},
        {"train", "--config", R"({"api_key": "@@", "max_tokens": 5})"},
        {"python", "-c", "login(token='@@'); os.environ['A'] = 'b'; password = \"@@\""},
        {"python", "-c", "os.environ['HF_TOKEN'] = '@@'"},
        {"python", "-c", "subprocess.run(['child', '--token', '@@', '--steps', '3'])"},
        {"sh", "-c", "HF_TOKEN=@@ python a.py --password @@ && echo $HOME; export SECRET='@@'"},
        {"sh", "-c", "sshpass -p @@ ssh -p 22 host; mysql -p@@; docker login -p @@; wandb login @@"},
        {"bash", "-lc", R"(ssh host "sh -c 'train --token @@'" | tee log)"},
    }));
    checkRedacted(pattern, "madeup");
    checkRedacted(pattern, "Zq8x-made.up_77");
}

TEST_CASE("a password with spaces, quotes and punctuation goes whole") {
    const std::string secret =
        GENERATE("two words", "it's \"so\" a=b", "a,b&c;d|e)f", "p@ss/w:rd", "$omething#1", "1234");
    checkRedacted({"train", "--password", "@@", "next"}, secret);
    checkRedacted({"train", "--password=@@", "next"}, secret);
    checkRedacted({"env", "PASSWORD=@@", "train"}, secret);
    checkRedacted({"train", "redis://me:@@@host/0"}, "p@ss:w0rd");
    checkRedacted({"train", "s3://me:@@@bucket/key"}, "made/up");
}

TEST_CASE("a token of a well-known shape goes wherever it stands") {
    const std::string prefix = GENERATE("hf_", "ghp_", "github_pat_", "glpat-", "sk-", "xoxb-", "AKIA", "AIza", "eyJ");
    checkRedacted({"train", "@@", "--x=@@", "a b (@@)"}, prefix + "MADEUP0MADEUP1MADEUP2MADEUP3MADEUP4");
    checkRedacted({"train", "--key", "@@", "--pass=@@", "x Bearer @@"}, "0a1b2c3d4e5f6a7b8c9d");
    checkRedacted({"train", "-----BEGIN RSA PRIVATE KEY-----@@-----END RSA PRIVATE KEY-----"}, "\nbWFkZSB1cA\n");
}

TEST_CASE("what only sounds like a secret stays") {
    const std::string line = GENERATE(
        "serve --max-tokens 100 --tokenizer x --max_new_tokens=5 --tokens-per-batch 4096 --num-tokens 1e6",
        "serve --eos-token '</s>' --pad_token=PAD --token 50256 --token-budget 9 --tokenizer-path /a/b --max-token 8k",
        "env TOKENIZERS_PARALLELISM=false PWD=/home/me KEY=value MAX_TOKENS=100 serve",
        "train --password-file /run/pw --token-file=t.txt --use-auth-token train.py --no-password data --token --fast",
        "opt --pass canonicalize --passes=a,b --key loss --sort-key=time --key-dim 64 --author me --auth none",
        "docker run -u 1000:1000 -p 80:80 image@sha256:0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f; mkdir -p out",
        "train --url http://host:8080/a@b ssh://git@host/repo --init tcp://[::1]:29500 --commit 0a1b2c3d4e5f6a7b8c9d",
        R"(sh -c 'train --token "$HF_TOKEN" --password=${PW} --secret $(cat f)')",
        "train --prompt 'The next token: what is it?' hf_hub_download sk-learn-comparison-baseline "
        "task-0a1b2c3d4e5f6a7b8c9d",
        "decode token=17", "secret::kernel<float>(int)", "aten::_scaled_dot_product(key=Tensor)", "it's \"open");
    CHECK(withoutSecrets(line) == line);
}

TEST_CASE("any text can be redacted, and a named token never survives in it") {
    const Words parts{"'", "\"", "\\", " ", "=", ":", "://", "@", "/", "--token", "password", "-H", "sh -c ", "a", ";"};
    std::mt19937 random(5);
    for (int round = 0; round < 2000; ++round) {
        std::string noise;
        for (auto count = random() % 12; count > 0; --count) {
            noise += parts[random() % parts.size()];
        }
        const std::string line = joinCommandLine(Words{noise, "x", "--api-key", "madeup", noise});
        INFO(line);
        CHECK(withoutSecrets(line).find("madeup") == std::string::npos);
    }
}

} // namespace kdbg
