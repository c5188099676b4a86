# Posts an order to a fixed HTTPS URL, in up to three attempts: client.rb buggy|fixed.
require "net/http"
require "securerandom"

3.times do
  key = ARGV[0] == "fixed" ? ENV.fetch("INTENT_ID") : SecureRandom.uuid
  Net::HTTP.post(URI("https://api.shop.invalid/orders"), "item=book", "Idempotency-Key" => key).value
  exit 0
rescue StandardError => e
  warn e.inspect
  sleep 0.2
end
exit 75
