# Serves a web shop's requests for ever, without sockets, and counts them in the named file.
# Like most services it mixes deep chains of Ruby calls with C libraries: zlib, json and digest.
require 'digest'
require 'erb'
require 'json'
require 'logger'
require 'uri'
require 'zlib'

LAYERS = 12

Item = Struct.new(:number, :name, :price)

class Shop
  ITEMS = Array.new(200) { |number| Item.new(number, "item <#{number}>", number * 7 % 100) }
  ERB.new(<<~PAGE).def_method(self, 'render(items)', 'page.erb')
    <ul><% items.each do |item| %>
    <li><a href='/item/<%= item.number %>'><%= ERB::Util.h(item.name) %></a> <%= item.price %></li>
    <% end %></ul><script><%= JSON.generate(items.map(&:to_h)) %></script>
  PAGE

  def initialize = @log = Logger.new(File.open(File::NULL, 'w'))

  def call(request)
    least = Integer(URI.decode_www_form(request[:uri].query).to_h.fetch('least'))
    items = ITEMS.select { |item| item.price >= least }.min_by(20, &:price)
    page = render(items)
    @log.info { "listed #{items.size} items from #{least}" }
    [200, { 'ETag' => Digest::SHA256.hexdigest(page) }, Zlib.gzip(page)]
  end
end

class Middleware
  def initialize(inner) = @inner = inner
  def call(request) = around(request) { |changed| @inner.call(changed) }
  def around(request) = yield(request.merge(layer: request.fetch(:layer, 0) + 1))
end

application = LAYERS.times.reduce(Shop.new) { |inner, _| Middleware.new(inner) }
File.open(ARGV.fetch(0), 'r+b') do |file|
  (1..).each do |count|
    application.call(uri: URI.parse("http://shop/items?least=#{count % 80}"))
    file.pwrite([count].pack('Q'), 0)
  end
end
